import "./page.css";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { hasCode } from "../api/client.js";
import { expired } from "../api/token.js";
import { useMe } from "../me.js";
import type { PageProps } from "../pages.js";
import { navigate, useAddress } from "../router.js";
import { useStore } from "../store.js";
import { NotFound } from "../ui/not-found.js";
import { Page, useTitle } from "../ui/page.js";
import { Empty, Failure, Loading } from "../ui/states.js";
import { chatAddress, lastChange, newChatName } from "./changes.js";
import { Chat } from "./chat.js";
import { ChatMenu } from "./chat-menu.js";
import { Composer } from "./composer.js";
import { DraftStore } from "./draft.js";
import { STARTED } from "./progress.js";
import { SheetList } from "./sheet-list.js";
import { Transcript } from "./transcript.js";
import type { Prompt } from "./turn.js";
import { useDrop, useSheets } from "./use-sheets.js";
import { Suggestions, Welcome } from "./welcome.js";
import { TOUCH } from "./words-box.js";

/** A saved chat at /chats/NAME, or a new one at /, which stays on the page as it is given its address. */
export function ChatPage({ rest: [name] }: PageProps): VNode {
  const address = useAddress();
  const open = useRef<Chat>(undefined);
  const chat = useMemo(() => {
    const last = open.current;
    const isUntouched = last && !last.value.exists && !last.value.pending;
    return last && (name ? last.name === name : isUntouched) ? last : new Chat(name ?? newChatName(), !name);
  }, [name, address]);
  open.current = chat;
  return <ChatView key={chat.name} chat={chat} isNew={!name} />;
}

function ChatView({ chat, isNew }: { chat: Chat; isNew: boolean }): VNode {
  const { loaded, failure, exists, turns, pending, title: savedTitle } = useStore(chat);
  useEffect(() => {
    if (!loaded) chat.open();
    const unsubscribe = lastChange.subscribe(() => {
      const { name, title, inOtherTab } = lastChange.value ?? {};
      if (name !== chat.name) return;
      if (title) chat.change({ title });
      else if (inOtherTab) chat.refresh();
    });
    return () => {
      unsubscribe();
      chat.close();
    };
  }, []);
  useLayoutEffect(() => {
    if (exists && isNew) navigate(chatAddress(chat.name), { replace: true });
  }, [exists]);

  if (hasCode(failure, "unknown_session", "invalid_session")) {
    return (
      <Page title="Chat">
        <NotFound icon="chat" title="This chat is not among yours">
          It may have been deleted. Chats are private, so a link to someone else's does not open. To share an answer,
          save it as a report.
        </NotFound>
      </Page>
    );
  }
  if (loaded) return <Conversation chat={chat} title={savedTitle || (turns[0]?.question ?? pending?.text)} />;
  if (!failure)
    return (
      <>
        <h1 class="visually-hidden">Chat</h1>
        <Loading label="Opening the chat" />
      </>
    );
  return (
    <Page title="Chat">
      <Failure title="This chat could not be opened" error={failure} onRetry={() => chat.open()} />
    </Page>
  );
}

function Conversation({ chat, title }: { chat: Chat; title: string | undefined }): VNode {
  const { exists, turns, pending, sheets: attached } = chat.value;
  const isEmpty = turns.length === 0 && !pending;
  const draft = useDraft(chat);
  const sheets = useSheets(chat);
  const dragging = useDrop(sheets.attach);
  const [focusCount, setFocusCount] = useState(TOUCH.matches ? 0 : 1);
  const focus = (): void => setFocusCount((count) => count + 1);
  useTitle(title?.slice(0, 80) ?? "New chat");

  /** The button that was pressed is about to go, so the focus needs a new place. */
  const sendFromButton = (prompt: Prompt): void => {
    chat.send(prompt);
    if (!TOUCH.matches) focus();
  };
  const edit = ({ kind, text }: Prompt): void => {
    draft.change(kind === "sql" || kind === "change-sql" ? { mode: "sql", sql: text } : { mode: kind, text });
    focus();
  };
  // Sending is how most people learn that their login is over. What they sent goes back in the box, for afterwards.
  const takeBack = (): void => {
    const sent = chat.value.pending;
    if (expired.value && sent?.progress === STARTED && !draft.value.text) edit(sent);
  };
  useLayoutEffect(() => expired.subscribe(takeBack), []);

  const takeSuggestion = (question: string, sql: string): void => {
    if (draft.value.mode === "sql") edit({ kind: "sql", text: sql });
    else sendFromButton({ kind: "question", text: question });
  };

  return (
    <div class={isEmpty ? "chat chat-empty" : "chat"}>
      {isEmpty ? (
        <Welcome />
      ) : (
        <div class="chat-head">
          <h1 class="truncate" dir="auto">
            {title}
          </h1>
          {exists && <ChatMenu name={chat.name} title={title ?? ""} label="Chat actions" />}
        </div>
      )}
      {!isEmpty && <Transcript chat={chat} onSend={sendFromButton} onEdit={edit} />}
      <Composer
        chat={chat}
        draft={draft}
        focusCount={focusCount}
        onFocus={focus}
        waits={sheets.sending.length > 0}
        onSend={(prompt) => chat.send(prompt)}
        onFiles={sheets.attach}
      >
        <SheetList attached={attached} sheets={sheets} />
      </Composer>
      {isEmpty && <Suggestions onChoose={takeSuggestion} />}
      {dragging && (
        <div class="drop-zone">
          <Empty icon="table" title="Drop a CSV or Excel file">
            You can then ask about it together with your data.
          </Empty>
        </div>
      )}
    </div>
  );
}

/** A link may fill the box, with `?q=` or `?sql=`. It never sends: that is for the person to do. */
function useDraft(chat: Chat): DraftStore {
  const { id } = useMe();
  const { path, query } = useAddress();
  const key = `${id}.${chat.value.exists ? chat.name : ""}`;
  const [draft] = useState(() => new DraftStore(key));
  useLayoutEffect(() => draft.moveTo(key), [key]);
  useLayoutEffect(() => {
    const [text, sql] = [query.get("q"), query.get("sql")];
    if (sql === null && text === null) return;
    draft.change(sql === null ? { mode: "question", text: text ?? "" } : { mode: "sql", sql });
    navigate(path, { replace: true });
  }, [query]);
  return draft;
}
