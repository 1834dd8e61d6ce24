import type { VNode } from "preact";
import { ApiError, hasCode } from "../api/client.js";
import { connected } from "../api/connection.js";
import { useMe } from "../me.js";
import { PlanButton } from "../plan/plan-button.js";
import { useStore } from "../store.js";
import { Button } from "../ui/button.js";
import { Notes, Notice } from "../ui/notice.js";
import { Failure } from "../ui/states.js";
import { Markdown } from "./markdown.js";
import type { Progress } from "./progress.js";
import { LiveSteps, PastSteps } from "./steps.js";
import type { Pending, Prompt } from "./turn.js";
import { Asked } from "./turn-view.js";

/** By an error's code, or else its class: what it means to someone who did not set pgtalk up. */
const EXPLANATIONS: Record<string, { title: string; advice?: string }> = {
  answer_lost: { title: "This answer was interrupted" },
  not_received: { title: "This question was not sent" },
  statement_timeout: { title: "This took too long, and was stopped" },
  offline: { title: "The connection was lost" },
  session_busy: { title: "This chat is busy in another tab" },
  too_many_questions: { title: "pgtalk is busy" },
  permission_denied: {
    title: "You do not have access to this",
    advice: "If you need it, ask whoever manages the database.",
  },
  ModelError: {
    title: "The model did not answer",
    advice: "If this goes on, tell whoever runs pgtalk. Reports and SQL work without the model.",
  },
  ConnectionError: { title: "The database cannot be reached", advice: "If this goes on, tell whoever runs pgtalk." },
  SqlSafetyError: { title: "This was not run" },
  SqlExecutionError: { title: "PostgreSQL could not run this" },
};

interface PendingViewProps {
  pending: Pending;
  session: string;
  onSend: (prompt: Prompt) => void;
  /** Puts what was sent back in the box. */
  onEdit: (prompt: Prompt) => void;
}

/** The turn that is under way, or that failed. */
export function PendingView(props: PendingViewProps): VNode {
  const { kind, text, progress, error } = props.pending;
  return (
    <article class="turn" aria-busy={!error}>
      <Asked text={text} isSql={kind.endsWith("sql")} isChange={kind === "change"} />
      {error ? <PastSteps {...progress} /> : <LiveSteps {...progress} />}
      {/* Half an answer was never checked against its rows, so it goes when the turn fails. */}
      {!error && progress.text && <Markdown text={progress.text} />}
      <Notes tone="info" notes={progress.notices} />
      {error ? <Ended {...props} error={error} /> : <Working {...props.pending} />}
    </article>
  );
}

function Working({ kind, progress, stopping }: Pending): VNode {
  const isConnected = useStore(connected);
  if (isConnected && !stopping && progress.transfer) return <Transfer {...progress.transfer} />;
  const doing =
    kind === "sql" ? "Running" : kind === "question" || progress.queued ? progress.doing : "Preparing a preview";
  return (
    <div class="working">
      <span class="spinner" />
      <p>
        {!isConnected ? "Waiting for the connection to come back" : stopping ? "Stopping" : doing}…
        {isConnected && progress.queued && " The model is answering other questions first."}
      </p>
    </div>
  );
}

function Transfer({ label, done, total }: NonNullable<Progress["transfer"]>): VNode {
  return (
    <div class="card transfer">
      <strong>Getting the built-in model ready</strong>
      <p class="muted">This happens only once, and can take a few minutes. You do not need to ask again.</p>
      <progress aria-label={label} value={done} max={total} />
      <p class="transfer-line small muted">
        <span class="truncate">{label}</span>
        <span>{Math.floor((done / total) * 100)}%</span>
      </p>
    </div>
  );
}

function Ended({ pending, session, error, onSend, onEdit }: PendingViewProps & { error: Error }): VNode {
  const { kind, text } = pending;
  const { allowEdits } = useMe();
  const isSql = kind.endsWith("sql");
  const isWrite = kind === "sql" && error instanceof ApiError && error.details.isWrite === true;
  const cutOff = kind === "sql" ? text : pending.progress.steps.findLast(({ sql, note }) => sql && !note)?.sql;
  const slow = hasCode(error, "stopped", "statement_timeout") ? cutOff : undefined;
  const actions = (
    <>
      {isWrite && allowEdits ? (
        <Button size="small" variant="primary" onClick={() => onSend({ kind: "change-sql", text })}>
          Preview it as a change
        </Button>
      ) : (
        !(isSql && error.name === "SqlSafetyError") && (
          <Button size="small" icon="refresh" onClick={() => onSend({ kind, text })}>
            {isSql ? "Run again" : "Ask again"}
          </Button>
        )
      )}
      <Button size="small" icon="edit" onClick={() => onEdit({ kind, text })}>
        {isSql ? "Edit SQL" : "Reword"}
      </Button>
      {slow && <PlanButton size="small" sql={slow} session={session} label="Why is this slow?" />}
    </>
  );
  if (hasCode(error, "stopped"))
    return (
      <Notice title="Stopped" actions={actions}>
        Nothing is running any more.
      </Notice>
    );
  if (isWrite) {
    return (
      <Notice tone="warning" title="This would change data, so it was not run" actions={actions}>
        {allowEdits
          ? "You can preview what it would do, and then decide."
          : "This server only reads. Whoever runs it can allow changes with --allow-edits."}
      </Notice>
    );
  }
  const explained = (error instanceof ApiError && EXPLANATIONS[error.code]) || EXPLANATIONS[error.name];
  return <Failure error={error} title="That did not work" {...explained} actions={actions} />;
}
