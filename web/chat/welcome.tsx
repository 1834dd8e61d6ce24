import type { VNode } from "preact";
import type { Suggestions as Suggested } from "../../src/server/routes/schema.js";
import { get } from "../api/client.js";
import { useMe } from "../me.js";
import { Icon, Logo } from "../ui/icon.js";
import { Failure } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";

export function Welcome(): VNode {
  return (
    <div class="welcome chat-column">
      <Logo size={40} />
      <h1>What would you like to know?</h1>
      <p class="muted">
        Ask about <strong>{useMe().database}</strong> in your own words. You get the answer, and the rows behind it.
      </p>
    </div>
  );
}

/** Questions that this person's tables can answer. */
export function Suggestions({ onChoose }: { onChoose: (question: string, sql: string) => void }): VNode {
  const { data, error, loading, reload } = useLoad((signal) => get<Suggested>("/api/suggestions", signal));
  return (
    <div class="suggestions chat-column">
      {error && <Failure title="No questions could be suggested" error={error} onRetry={reload} />}
      {loading && (
        <div class="suggestion-list" aria-hidden="true">
          {[1, 2, 3, 4].map((key) => (
            <div key={key} class="suggestion suggestion-blank" />
          ))}
        </div>
      )}
      {data && data.suggestions.length > 0 && (
        <ul class="suggestion-list" aria-label="Suggested questions">
          {data.suggestions.map(({ question, sql }) => (
            <li key={question}>
              <button type="button" class="suggestion" onClick={() => onChoose(question, sql)}>
                <span>{question}</span>
                <Icon name="arrow-right" />
              </button>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
