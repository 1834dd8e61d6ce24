import "./chat-list.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ChatSummary } from "../../src/server/routes/sessions.js";
import { get } from "../api/client.js";
import { useAddress } from "../router.js";
import { Button } from "../ui/button.js";
import { SearchField } from "../ui/field.js";
import { indexAfterKey } from "../ui/roving.js";
import { Loading } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { chatAddress, lastChange } from "./changes.js";
import { ChatMenu } from "./chat-menu.js";

const CHATS_AT_ONCE = 50;
const TYPING_MS = 150;

/** The person's own chats, newest first, with a search of what was asked and answered in them. */
export function ChatList(): VNode {
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const { data, error, reload } = useLoad(
    async (signal) => {
      const query = search && `?${new URLSearchParams({ search })}`;
      return { search, ...(await get<{ sessions: ChatSummary[] }>(`/api/sessions${query}`, signal)) };
    },
    [search],
  );
  useEffect(() => lastChange.subscribe(reload), []);
  // The last list stays while the next loads, so that typing does not make it blink.
  const last = useRef(data);
  last.current = data ?? (error ? undefined : last.current);
  const found = last.current;

  return (
    <nav class="chat-list" aria-label="Chats" onKeyDown={moveByArrow}>
      <SearchField id="chat-search" label="Search chats" maxLength={200} value={typed} onValue={setTyped} />
      <div class="chat-list-scroller">
        {found && <Groups chats={found.sessions} />}
        <p class="chat-list-note" role="status">
          {found?.sessions.length === 0 &&
            (found.search
              ? `No chat mentions “${found.search}”.`
              : "Your chats will be listed here. Only you can see them.")}
          {!found && error && "Your chats could not be loaded."}
        </p>
        {!found &&
          (error ? (
            <Button size="small" icon="refresh" onClick={reload}>
              Try again
            </Button>
          ) : (
            <Loading label="Loading chats" />
          ))}
      </div>
    </nav>
  );
}

/** Up and Down go from the search box through the chats, past their menus. */
function moveByArrow(event: KeyboardEvent): void {
  const stops = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("#chat-search, .nav-link")];
  const at = stops.indexOf(event.target as HTMLElement);
  // Home and End belong to the text in the box, and so do the arrows while a word is being composed.
  if (at < 0 || event.isComposing || !event.key.startsWith("Arrow")) return;
  stops[indexAfterKey(event, at, stops.length, "vertical") ?? at]?.focus();
}

function Groups({ chats }: { chats: ChatSummary[] }): VNode {
  const { path } = useAddress();
  const [most, setMost] = useState(CHATS_AT_ONCE);
  const shown = chats.slice(0, most);
  // The button that was pressed may be gone, so the focus goes to the first chat that it added.
  const firstAdded = useRef<HTMLAnchorElement>(null);
  useEffect(() => void (most > CHATS_AT_ONCE && firstAdded.current?.focus()), [most]);
  const periods = [...new Set(shown.map(periodOf))];
  return (
    <>
      {periods.map((period) => (
        <div key={period}>
          <p class="chat-list-period" aria-hidden="true">
            {period}
          </p>
          <ul aria-label={period}>
            {shown
              .filter((chat) => periodOf(chat) === period)
              .map(({ name, title }) => (
                <li key={name} class="chat-item">
                  <a
                    ref={name === shown[most - CHATS_AT_ONCE]?.name ? firstAdded : undefined}
                    class="nav-link"
                    href={chatAddress(name)}
                    title={title}
                    aria-current={path === chatAddress(name) ? "page" : undefined}
                  >
                    <span class="truncate" dir="auto">
                      {title}
                    </span>
                  </a>
                  <ChatMenu name={name} title={title} label={`Actions for ${title}`} />
                </li>
              ))}
          </ul>
        </div>
      ))}
      {chats.length > most && (
        <Button size="small" variant="ghost" onClick={() => setMost(most + CHATS_AT_ONCE)}>
          Show older chats
        </Button>
      )}
    </>
  );
}

function periodOf({ at }: ChatSummary): string {
  const midnight = (date: Date): number => date.setHours(0, 0, 0, 0);
  // Rounded, since a day on which the clocks change is not 24 hours long.
  const days = Math.round((midnight(new Date()) - midnight(new Date(at))) / 86_400_000);
  return days <= 0 ? "Today" : days === 1 ? "Yesterday" : days <= 7 ? "Last 7 days" : "Earlier";
}
