import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { EditSummary, Edits, ProposalSummary, Proposals } from "../../src/server/edit-replies.js";
import { get } from "../api/client.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { LinkList, LinkRow } from "../ui/link-list.js";
import { Empty, Loaded } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { Warnings } from "./diff.js";
import { Attribution, StateBadge, wordsOf } from "./record.js";
import { useRefresh } from "./use-refresh.js";

interface Batch {
  rows: VNode[];
  next?: string | undefined;
  warnings: string[];
}

type Loader = (query: URLSearchParams, signal: AbortSignal) => Promise<Batch>;

const MOST_REQUESTS = 3;
/** A summary, such as "2 rows deleted from orders", would otherwise read as if it had happened. */
const TENSES: Record<string, string> = {
  waiting: "If applied: ",
  rejected: "Not applied: ",
  withdrawn: "Not applied: ",
};

export function WaitingList(): VNode {
  const load: Loader = async (query, signal) => {
    const [{ proposals, next, warnings }, undos] = await Promise.all([
      get<Proposals>(`/api/proposals?state=waiting&${query}`, signal),
      query.has("after") ? undefined : get<Edits>("/api/undo-requests", signal),
    ]);
    const rows = [...(undos?.edits ?? []).map(editRow), ...proposals.map(proposalRow)];
    return { rows, next, warnings: [...(undos?.warnings ?? []), ...warnings] };
  };
  return (
    <Batches load={load}>
      <Empty icon="check" title="Nothing is waiting">
        A change waits here until someone applies or rejects it.
      </Empty>
    </Batches>
  );
}

export function HistoryList(): VNode {
  const load: Loader = async (query, signal) => {
    const { edits, ...page } = await get<Edits>(`/api/edits?${query}`, signal);
    return { rows: edits.map(editRow), ...page };
  };
  return (
    <Batches load={load}>
      <Empty icon="clock" title="No change has been applied">
        Each change to data that you can read is listed here, with who made it and a way to undo it.
      </Empty>
    </Batches>
  );
}

export function RejectedList(): VNode {
  const load: Loader = async (query, signal) => {
    const { proposals, ...page } = await get<Proposals>(`/api/proposals?state=rejected&${query}`, signal);
    return { rows: proposals.map(proposalRow), ...page };
  };
  return (
    <Batches load={load}>
      <Empty icon="close" title="Nothing was rejected or withdrawn" />
    </Batches>
  );
}

/** One batch, and on request those after it. `children` is shown if the first turns out to be the last, and empty. */
function Batches({ load, after, children }: { load: Loader; after?: string; children?: ComponentChildren }): VNode {
  const batch = useLoad(async (signal) => {
    // The server looks at only so many entries in one request, and all of those may be hidden from this person.
    for (let [cursor, asked] = [after, 1]; ; asked++) {
      const found = await load(new URLSearchParams(cursor ? { after: cursor } : {}), signal);
      if (found.rows.length + found.warnings.length > 0 || !found.next || asked === MOST_REQUESTS) return found;
      cursor = found.next;
    }
  });
  const [showsOlder, setShowsOlder] = useState(false);
  // Older batches begin where this one ended, so it stays as it is once they show.
  useRefresh(batch.reload, !after && !showsOlder);
  return (
    <Loaded of={batch}>
      {({ rows, next, warnings }) => (
        <div class="stack edit-batch">
          <Warnings warnings={warnings} />
          {rows.length > 0 && <LinkList>{rows}</LinkList>}
          {rows.length === 0 && !next && children}
          {rows.length === 0 && next && !showsOlder && (
            <p class="muted">There is nothing that you can see among the latest changes.</p>
          )}
          {next &&
            (showsOlder ? (
              <Batches load={load} after={next} />
            ) : (
              <Button onClick={() => setShowsOlder(true)}>Show older</Button>
            ))}
        </div>
      )}
    </Loaded>
  );
}

function proposalRow(proposal: ProposalSummary): VNode {
  const { id, at, state, proposedBy, closed, gaps } = proposal;
  return (
    <Row key={id} href={`/edits/proposals/${id}`} of={proposal} badge={<StateBadge state={state} />}>
      <Attribution did="Proposed" by={proposedBy} at={at} />
      {closed && state === "rejected" && <Attribution did="Rejected" by={closed.by} at={closed.at} />}
      {gaps.length > 0 && <Badge tone="warning">Not whole</Badge>}
    </Row>
  );
}

function editRow(edit: EditSummary): VNode {
  const { id, at, state, appliedBy, proposal, undoRequest, undone } = edit;
  return (
    <Row key={id} href={`/edits/${id}`} of={edit} badge={<StateBadge state={undoRequest ? "undo requested" : state} />}>
      {proposal && proposal.by.name !== appliedBy.name && <Attribution did="Proposed" by={proposal.by} />}
      <Attribution did="Applied" by={appliedBy} at={at} />
      {undoRequest && <Attribution did="Undo requested" by={undoRequest.by} at={undoRequest.at} />}
      {undone && <Attribution did="Undone" by={undone.by} at={undone.at} />}
    </Row>
  );
}

function Row({
  href,
  of,
  badge,
  children,
}: {
  href: string;
  of: ProposalSummary | EditSummary;
  badge: VNode;
  children: ComponentChildren;
}): VNode {
  const words = wordsOf(of);
  const effect = of.summary && (TENSES[of.state] ?? "") + of.summary;
  const detail = words ? effect : of.statements[0];
  const title = words ?? (effect || "A change whose details are withheld");
  return (
    <LinkRow href={href} title={title.slice(0, 300)} badge={badge}>
      {detail && <p class={words ? "truncate small" : "truncate mono"}>{detail.slice(0, 300)}</p>}
      <p class="edit-attributions small muted">{children}</p>
    </LinkRow>
  );
}
