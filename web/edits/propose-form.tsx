import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { AgentEvent } from "../../src/agent/events.js";
import type { Proposal } from "../../src/server/edit-replies.js";
import { jsonRequest, offline, request } from "../api/client.js";
import { events } from "../api/events.js";
import { SqlEditor } from "../editor/sql-editor.js";
import { useMe } from "../me.js";
import { navigate } from "../router.js";
import { Button } from "../ui/button.js";
import { TextArea } from "../ui/field.js";
import { Failure } from "../ui/states.js";
import { Tabs } from "../ui/tabs.js";
import { useAction } from "../ui/use-action.js";
import { useKept } from "../ui/use-kept.js";

type Event = AgentEvent | { type: "queued" } | ({ type: "proposal" } & Proposal);

const MODES = [
  { id: "instruction", label: "In words", icon: "chat" },
  { id: "sql", label: "As SQL", icon: "code" },
] as const;

export function ProposeForm(): VNode {
  const { approval } = useMe();
  const [mode, setMode] = useKept<"instruction" | "sql">("mode", "instruction");
  const [texts, setTexts] = useKept("texts", { instruction: "", sql: "" });
  const [step, setStep] = useState("");
  const running = useRef<AbortController>(undefined);
  const stop = (): void => running.current?.abort();
  useEffect(() => stop, []);

  const action = useAction(async (text: string) => {
    if (!text.trim()) throw new Error(mode === "sql" ? "Write a statement first." : "Say what should change first.");
    running.current = new AbortController();
    const { signal } = running.current;
    setStep(mode === "sql" ? "Trying it" : "Reading your request");
    try {
      navigate(`/edits/proposals/${await propose({ [mode]: text }, signal, setStep)}`);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  });
  const write = (text: string): void => setTexts({ ...texts, [mode]: text });
  const submit = (event: SubmitEvent | KeyboardEvent): void => {
    event.preventDefault();
    action.run(texts[mode]);
  };

  return (
    <form class="card stack edit-card" onSubmit={submit}>
      <Tabs label="How to describe the change" tabs={[...MODES]} selected={mode} onSelect={setMode}>
        {mode === "sql" ? (
          <div class="stack">
            <SqlEditor
              label="SQL"
              value={texts.sql}
              onChange={write}
              onRun={action.run}
              placeholder="-- Why this is needed"
            />
            <p class="small muted">
              One INSERT, UPDATE, DELETE or MERGE, or several. A comment on the first line becomes its title.
            </p>
          </div>
        ) : (
          <TextArea
            label="What should change?"
            hint="Say which rows, and what they should become. To use a sheet, attach it to a chat and choose Change there."
            value={texts.instruction}
            onValue={write}
            onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
          />
        )}
      </Tabs>
      {action.error && <Failure error={action.error} />}
      <div class="cluster">
        <Button type="submit" variant="primary" busy={action.busy}>
          Preview the change
        </Button>
        {action.busy && (
          <Button icon="stop" onClick={stop}>
            Stop
          </Button>
        )}
        <span class="small muted" role="status">
          {action.busy ? `${step}…` : `Nothing changes until ${approval ? "someone else applies" : "you apply"} it.`}
        </span>
      </div>
    </form>
  );
}

/** Gives the proposal's id. */
async function propose(body: object, signal: AbortSignal, onStep: (step: string) => void): Promise<string> {
  const response = await request("/api/proposals", jsonRequest("POST", body, signal, "text/event-stream"));
  for await (const event of events<Event>(response, signal)) {
    if (event.type === "proposal") return event.id;
    if (event.type === "queued") onStep("Waiting for a turn");
    if (event.type === "model") onStep("Writing the change");
    if (event.type === "query") onStep("Trying it");
    if (event.type === "progress") onStep(`${event.label}: ${Math.floor((100 * event.done) / (event.total || 1))}%`);
  }
  throw offline();
}
