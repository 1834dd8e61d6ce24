import type { VNode } from "preact";
import type { Edit, Undone, UndoPreview, UndoScript } from "../../src/server/edit-replies.js";
import { get, hasCode, post, send } from "../api/client.js";
import { useMe } from "../me.js";
import { Button } from "../ui/button.js";
import { ConfirmDialog, Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { SqlBlock } from "../ui/sql-block.js";
import { Loaded } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { Diff, effectOf, Warnings } from "./diff.js";
import { ReasonDialog } from "./reason-dialog.js";
import { Attribution, NoSuchChange, Quoted, StateBadge, Statements, Withheld, wordsOf } from "./record.js";
import { ShareButton } from "./share-button.js";
import { useDecision } from "./use-decision.js";
import { useRefresh } from "./use-refresh.js";

/** An edit that was applied: who did what, what it changed, and its undo. */
export function EditCard({ id }: { id: string }): VNode {
  const load = useLoad((signal) => get<Edit>(`/api/edits/${encodeURIComponent(id)}`, signal), [id]);
  useRefresh(load.reload, Boolean(load.data?.undoRequest));
  if (hasCode(load.error, "unknown_edit")) return <NoSuchChange />;
  return (
    <Loaded of={load} label="Loading the change">
      {(edit) => <History edit={edit} reload={load.reload} />}
    </Loaded>
  );
}

function History({ edit, reload }: { edit: Edit; reload: () => void }): VNode {
  const { id, state, undoRequest, refusals, changes, warnings } = edit;
  const { asking, ask, decide, outcome } = useDecision<"undo" | "decline" | "sql">(reload);
  const onlyAsks = useMe().approval && !undoRequest;
  const words = wordsOf(edit);
  const decline = undoRequest?.by.isYou ? "Withdraw the request" : "Decline the request";
  const onClose = (): void => ask(undefined);
  const undo = async (reason: string): Promise<string> => {
    const { applied } = await post<Undone>(`/api/edits/${id}/undo`, { reason });
    return applied ? "The change was undone." : "The undo now waits for someone else.";
  };
  const drop = (): Promise<string> => send("DELETE", `/api/edits/${id}/undo`).then(() => "The change stays as it is.");

  return (
    <div class="card stack edit-card">
      <div class="cluster">
        <StateBadge state={undoRequest ? "undo requested" : state} />
      </div>
      {words && <p class="edit-words">{words}</p>}
      <div ref={outcome} tabIndex={-1} class="edit-outcome">
        <Timeline edit={edit} />
      </div>
      <Withheld {...edit} />
      <Warnings warnings={warnings} />
      <Diff changes={changes} isDone />
      <Statements {...edit} />
      {state === "applied" && refusals.undo?.code !== "edit_withheld" && (
        <div class="edit-actions">
          {refusals.undo && (
            <p class="edit-refusal small">
              <Icon name="lock" />
              {refusals.undo.message}
            </p>
          )}
          <div class="cluster">
            {refusals.undo ? (
              refusals.undo.code !== "undo_failed" && <ShareButton path={`/edits/${id}`} />
            ) : (
              <Button variant={undoRequest ? "primary" : "secondary"} icon="undo" onClick={() => ask("undo")}>
                {onlyAsks ? "Request an undo…" : "Undo…"}
              </Button>
            )}
            {undoRequest && (undoRequest.by.isYou || !refusals.undo) && (
              <Button onClick={() => ask("decline")}>{decline}…</Button>
            )}
            {!refusals.undo && (
              <Button variant="ghost" icon="code" onClick={() => ask("sql")}>
                Undo as SQL
              </Button>
            )}
          </div>
        </div>
      )}
      {asking === "undo" && state === "applied" && (
        <UndoDialog
          edit={edit}
          onlyAsks={onlyAsks}
          onConfirm={(reason) => decide(() => undo(reason))}
          onClose={onClose}
        />
      )}
      {asking === "decline" && undoRequest && (
        <ConfirmDialog title={`${decline}?`} confirm={decline} onConfirm={() => decide(drop)} onClose={onClose}>
          <p>The change stays as it is. Anyone can ask for its undo again.</p>
        </ConfirmDialog>
      )}
      {asking === "sql" && <ScriptDialog id={id} onClose={onClose} />}
    </div>
  );
}

function Timeline({ edit: { at, state, appliedBy, proposal, undoRequest, undone } }: { edit: Edit }): VNode {
  const requester = undoRequest?.by ?? undone?.requestedBy;
  const reason = (undoRequest ?? undone)?.reason;
  const quoted = reason && <Quoted>{reason}</Quoted>;
  return (
    <ol class="edit-timeline">
      {proposal && (
        <li>
          <Attribution did="Proposed" by={proposal.by} at={proposal.at} />
        </li>
      )}
      <li>
        <Attribution did="Applied" by={appliedBy} at={at} />
      </li>
      {requester && (
        <li>
          <Attribution did="Undo requested" by={requester} at={undoRequest?.at} />
          {quoted}
        </li>
      )}
      {undone && (
        <li>
          <Attribution did="Undone" by={undone.by} at={undone.at} />
          {!requester && quoted}
        </li>
      )}
      {state === "unknown" && (
        <li>It is being applied or undone, and how that ends is not yet known. Reload in a moment.</li>
      )}
    </ol>
  );
}

interface UndoDialogProps {
  edit: Edit;
  /** Whether a second person has to carry it out. */
  onlyAsks: boolean;
  onConfirm: (reason: string) => Promise<void>;
  onClose: () => void;
}

function UndoDialog({ edit, onlyAsks, ...rest }: UndoDialogProps): VNode {
  const trial = useLoad((signal) => post<UndoPreview>(`/api/edits/${edit.id}/undo/preview`, {}, signal));
  const title = onlyAsks ? "Request an undo?" : "Undo this change?";
  const confirm = trial.data && (onlyAsks ? "Request the undo" : "Undo");
  return (
    <ReasonDialog wide title={title} confirm={confirm} danger={!onlyAsks} asksReason={!edit.undoRequest} {...rest}>
      <Loaded of={trial} label="Trying the undo">
        {({ changes, warnings }) => (
          <>
            <p>
              The undo <strong>{effectOf(changes)}</strong>.
              {onlyAsks && " Nothing changes until someone else carries it out."}
            </p>
            <Diff changes={changes} />
            <Warnings warnings={warnings} />
          </>
        )}
      </Loaded>
    </ReasonDialog>
  );
}

function ScriptDialog({ id, onClose }: { id: string; onClose: () => void }): VNode {
  const script = useLoad((signal) => post<UndoScript>(`/api/edits/${id}/undo/sql`, {}, signal));
  return (
    <Dialog wide title="Undo as SQL" onClose={onClose}>
      <p class="muted">
        For psql or a ticket. Run it only once, and do not then undo here too: pgtalk will not know that it has run.
      </p>
      <Loaded of={script} label="Trying the undo">
        {({ sql }) => <SqlBlock sql={sql} />}
      </Loaded>
    </Dialog>
  );
}
