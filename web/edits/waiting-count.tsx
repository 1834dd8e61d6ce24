import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Edits, Proposals } from "../../src/server/edit-replies.js";
import { get } from "../api/client.js";
import { Store } from "../store.js";
import { Badge } from "../ui/badge.js";
import { useLoad } from "../ui/use-load.js";
import { useRefresh } from "./use-refresh.js";

const revision = new Store(0);

/** Has the count read again. */
export function recount(): void {
  revision.value++;
}

/** How many proposals and undos wait, for the navigation. */
export function WaitingCount(): VNode | null {
  const { data, reload } = useLoad(async (signal) => {
    const [{ proposals, next }, { edits }] = await Promise.all([
      get<Proposals>("/api/proposals?state=waiting", signal),
      get<Edits>("/api/undo-requests", signal),
    ]);
    return { count: proposals.length + edits.length, hasMore: next !== undefined };
  });
  useRefresh(reload);
  useEffect(() => revision.subscribe(reload), []);
  if (!data?.count) return null;
  return (
    <Badge tone="accent">
      {data.count}
      {data.hasMore && "+"}
      <span class="visually-hidden"> waiting</span>
    </Badge>
  );
}
