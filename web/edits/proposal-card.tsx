import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Applied, Proposal } from "../../src/server/edit-replies.js";
import { get, hasCode, post } from "../api/client.js";
import { Button, LinkButton } from "../ui/button.js";
import { ConfirmDialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { Notice } from "../ui/notice.js";
import { Loaded } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { Diff, effectOf, Warnings } from "./diff.js";
import { ReasonDialog } from "./reason-dialog.js";
import { Attribution, NoSuchChange, Quoted, StateBadge, Statements, Withheld, wordsOf } from "./record.js";
import { ShareButton } from "./share-button.js";
import { useDecision } from "./use-decision.js";
import { useRefresh } from "./use-refresh.js";
import { recount } from "./waiting-count.js";

const GAPS = "This change is not whole: a part of it failed, and is left out";

/** A proposal, with its diff and what the person may do about it. A chat shows it too, under the words that asked for it. */
export function ProposalCard({ id, isPage = false }: { id: string; isPage?: boolean }): VNode {
  const load = useLoad((signal) => get<Proposal>(`/api/proposals/${encodeURIComponent(id)}`, signal), [id]);
  const isWaiting = load.data?.state === "waiting";
  useEffect(() => void (isWaiting && recount()), [isWaiting]);
  useRefresh(load.reload, isWaiting);
  if (isPage && hasCode(load.error, "unknown_proposal")) return <NoSuchChange />;
  return (
    <Loaded of={load} label="Loading the change">
      {(proposal) => <Review proposal={proposal} isPage={isPage} reload={load.reload} />}
    </Loaded>
  );
}

function Review({ proposal, isPage, reload }: { proposal: Proposal; isPage: boolean; reload: () => void }): VNode {
  const { id, at, state, proposedBy, preview, gaps, refusals, summary } = proposal;
  const { asking, ask, decide, outcome } = useDecision<"apply" | "reject">(reload);
  const words = isPage && wordsOf(proposal);
  const changes = preview?.changes ?? [];
  const warnings =
    preview?.warnings.filter((text) => !gaps.includes(text) && !text.startsWith("The model says:")) ?? [];
  const close = proposedBy.isYou ? "Withdraw" : "Reject";
  const apply = async (): Promise<string> => {
    const { undoId } = await post<Applied>(`/api/proposals/${id}/apply`, { acceptGaps: gaps.length > 0 });
    return `The change was applied.${preview?.undoable && !undoId ? " Your role cannot undo it." : ""}`;
  };
  const reject = async (reason: string): Promise<string> =>
    `The change was ${(await post<Proposal>(`/api/proposals/${id}/reject`, { reason })).state}.`;

  return (
    <div class="card stack edit-card">
      <div class="cluster small muted">
        <StateBadge state={proposal.isUndone ? "undone" : state} />
        <Attribution did="Proposed" by={proposedBy} at={at} />
        {!isPage && (
          <a class="edit-open" href={`/edits/proposals/${id}`}>
            Open
          </a>
        )}
      </div>
      {words && <p class="edit-words">{words}</p>}
      <div ref={outcome} tabIndex={-1} class="edit-outcome">
        <Outcome proposal={proposal} reload={reload} />
      </div>
      <Withheld {...proposal} />
      <Warnings title={GAPS} warnings={gaps} />
      {changes.length > 0 ? <Diff changes={changes} isDone={state === "applied"} /> : summary && <p>{summary}.</p>}
      {state === "waiting" && <Warnings warnings={warnings} />}
      {preview?.modelWords && (
        <p class="small muted edit-said">The model says, and nothing has checked it: {preview.modelWords}</p>
      )}
      <Statements {...proposal} />
      {state === "waiting" && (
        <div class="edit-actions">
          {refusals.apply && refusals.apply.message !== proposal.withheld && (
            <p class="edit-refusal small">
              <Icon name="lock" />
              {refusals.apply.message}
            </p>
          )}
          <div class="cluster">
            {refusals.apply ? (
              <ShareButton path={`/edits/proposals/${id}`} />
            ) : (
              <Button variant="primary" icon="check" onClick={() => ask("apply")}>
                Apply…
              </Button>
            )}
            {!refusals.reject && <Button onClick={() => ask("reject")}>{close}…</Button>}
          </div>
        </div>
      )}
      {asking === "apply" && state === "waiting" && (
        <ConfirmDialog
          title="Apply this change?"
          confirm={gaps.length > 0 ? "Apply the rest anyway" : "Apply"}
          danger={gaps.length > 0 || !preview?.undoable || changes.some(({ operation }) => operation === "delete")}
          onConfirm={() => decide(apply)}
          onClose={() => ask(undefined)}
        >
          <p>
            It <strong>{effectOf(changes)}</strong>, as shown. If those rows have changed since, nothing is applied.
          </p>
          <Warnings title={GAPS} warnings={gaps} />
          {preview?.undoable ? (
            <p class="muted">It can be undone afterwards.</p>
          ) : (
            <Notice tone="warning" title="It cannot be undone." />
          )}
        </ConfirmDialog>
      )}
      {asking === "reject" && state === "waiting" && (
        <ReasonDialog
          title={`${close} this change?`}
          confirm={close}
          onConfirm={(reason) => decide(() => reject(reason))}
          onClose={() => ask(undefined)}
        >
          <p>No data changes, and nobody will be able to apply it.</p>
        </ReasonDialog>
      )}
    </div>
  );
}

function Outcome({ proposal, reload }: { proposal: Proposal; reload: () => void }): VNode {
  const { state, closed, isUndone, preview } = proposal;
  if (state === "waiting" || !closed) {
    const changes = preview?.changes ?? [];
    return <p>Nothing has changed yet.{changes.length > 0 && ` If applied, this ${effectOf(changes)}.`}</p>;
  }
  if (state === "unknown") {
    return (
      <Notice
        tone="warning"
        actions={
          <Button size="small" icon="refresh" onClick={reload}>
            Check again
          </Button>
        }
      >
        <Attribution did="Being applied" by={closed.by} at={closed.at} />. It is not yet known how that ended.
      </Notice>
    );
  }
  if (state === "applied") {
    const link = (
      <LinkButton href={`/edits/${closed.editId}`} size="small" icon={isUndone ? "clock" : "undo"}>
        {isUndone ? "See its history" : "History and undo"}
      </LinkButton>
    );
    return (
      <Notice tone={isUndone ? "info" : "success"} actions={link}>
        <Attribution did="Applied" by={closed.by} at={closed.at} />.{isUndone && " It has since been undone."}
      </Notice>
    );
  }
  return (
    <Notice>
      <Attribution did={state === "rejected" ? "Rejected" : "Withdrawn"} by={closed.by} at={closed.at} />. Nothing was
      changed.
      {closed.reason && <Quoted>{closed.reason}</Quoted>}
    </Notice>
  );
}
