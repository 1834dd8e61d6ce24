import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { hasCode } from "../api/client.js";
import { Button } from "../ui/button.js";
import { counted } from "../ui/format.js";
import { Failure } from "../ui/states.js";
import { announce } from "../ui/toast.js";
import { useAction } from "../ui/use-action.js";
import type { Chat } from "./chat.js";
import { PendingView } from "./pending-view.js";
import type { Prompt, Turn } from "./turn.js";
import { TurnView } from "./turn-view.js";
import { useFollow } from "./use-follow.js";

/** A long chat opens with this many turns, since each may hold a grid and a chart. */
const TURNS_AT_ONCE = 10;

interface TranscriptProps {
  chat: Chat;
  onSend: (prompt: Prompt) => void;
  onEdit: (prompt: Prompt) => void;
}

export function Transcript({ chat, onSend, onEdit }: TranscriptProps): VNode {
  const { turns, earlier, pending } = chat.value;
  const { busy } = chat;
  const scroller = useRef<HTMLDivElement>(null);
  const { away, follow } = useFollow(scroller, busy);
  const [wanted, setWanted] = useState(earlier + turns.length - TURNS_AT_ONCE);
  const first = Math.max(wanted, earlier);
  useLayoutEffect(() => void (busy && follow()), [busy]);
  useAnnouncements(chat);

  // The same elements are not rendered again, so a streaming answer costs nothing for the turns above it.
  const finished = useMemo(() => {
    const onEditSql = (text: string): void => onEdit({ kind: "sql", text });
    return turns
      .slice(first - earlier)
      .map((turn, at) => <TurnView key={first + at} turn={turn} session={chat.name} onEditSql={onEditSql} />);
  }, [turns, first]);
  // Earlier turns appear above what is being read, which stays where it is.
  const wasFirst = useRef<Element | null>(undefined);
  useLayoutEffect(() => void wasFirst.current?.scrollIntoView({ block: "start" }), [wanted]);
  const showEarlier = useAction(async () => {
    if (first === earlier) await chat.loadEarlier();
    wasFirst.current = scroller.current?.querySelector(".turn");
    setWanted(first - TURNS_AT_ONCE);
    scroller.current?.focus({ preventScroll: true });
  });

  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do. */}
      <section class="transcript-scroller" ref={scroller} tabIndex={0} aria-label="Conversation">
        <div class="chat-column">
          {first > 0 && (
            <Button
              class="transcript-earlier"
              size="small"
              icon="arrow-up"
              busy={showEarlier.busy}
              onClick={showEarlier.run}
            >
              Show earlier ({first})
            </Button>
          )}
          {showEarlier.error && <Failure error={showEarlier.error} />}
          {finished}
          {pending && <PendingView pending={pending} session={chat.name} onSend={onSend} onEdit={onEdit} />}
        </div>
      </section>
      {away && (
        <Button class="transcript-latest" size="small" icon="arrow-down" onClick={follow}>
          Jump to latest
        </Button>
      )}
    </div>
  );
}

/** A screen reader hears that work has begun, and that it has ended, and not each word as it streams. */
function useAnnouncements(chat: Chat): void {
  const { turns, pending } = chat.value;
  const waitsForModel = Boolean(pending?.progress.transfer);
  const wasBusy = useRef(false);
  useEffect(() => {
    const last = turns.at(-1);
    if (chat.busy) announce(waitsForModel ? "Getting the model ready. This happens only once." : "Working on it");
    else if (hasCode(pending?.error, "stopped") && wasBusy.current) announce("Stopped");
    else if (!pending && last && wasBusy.current) announce(summaryOf(last));
    wasBusy.current = chat.busy;
  }, [chat.busy, waitsForModel]);
}

/** The counts, which say what to look for. Reading the rest is left to the person's own pace. */
function summaryOf({ kind, answer, results, warnings, proposalId }: Turn): string {
  if (proposalId) return "The preview of the change is ready.";
  if (kind === "edit") return answer;
  const rows = results.slice(-1).map(({ cells }) => counted(cells.length, "row"));
  const counts = [...rows, ...(warnings.length > 0 ? [counted(warnings.length, "warning")] : [])];
  return `The answer is ready${counts.length > 0 ? `, with ${counts.join(" and ")}` : ""}.`;
}
