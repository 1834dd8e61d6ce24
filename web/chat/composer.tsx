import "./composer.css";
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { ApiError } from "../api/client.js";
import { SqlEditor } from "../editor/sql-editor.js";
import { useMe } from "../me.js";
import { useShortcut } from "../shell/shortcuts.js";
import { useStore } from "../store.js";
import { Button, IconButton } from "../ui/button.js";
import { toast } from "../ui/toast.js";
import type { Chat } from "./chat.js";
import type { DraftStore, Mode } from "./draft.js";
import { MODES, ModeSwitch } from "./mode-switch.js";
import type { Prompt } from "./turn.js";
import { TOUCH, WordsBox } from "./words-box.js";

interface ComposerProps {
  chat: Chat;
  draft: DraftStore;
  /** The box takes the focus whenever this changes. */
  focusCount: number;
  onFocus: () => void;
  /** A sheet is on its way, and a question must not overtake it. */
  waits: boolean;
  onSend: (prompt: Prompt) => void;
  onFiles: (files: File[]) => void;
  /** The attached sheets. */
  children: ComponentChildren;
}

/** The box at the foot of a chat. SQL stays in it after a run, as in a console, to be changed and run again. */
export function Composer({ chat, draft, focusCount, onFocus, waits, onSend, onFiles, children }: ComposerProps): VNode {
  const { allowEdits } = useMe();
  const { text, sql, mode: chosen } = useStore(draft);
  const modes = (Object.keys(MODES) as Mode[]).filter((mode) => mode !== "change" || allowEdits);
  const mode = modes.includes(chosen) ? chosen : "question";
  const picker = useRef<HTMLInputElement>(null);
  const { pending, turns } = chat.value;
  const typed = mode === "sql" ? sql : text;

  const submit = (entered: string): void => {
    if (chat.busy || waits || entered.trim() === "") return;
    onSend({ kind: mode, text: mode === "sql" ? entered : entered.trim() });
    if (mode !== "sql") draft.change({ text: "" });
  };
  const stop = (): void => void chat.stop().catch((error: Error) => toast(`It could not be stopped. ${error.message}`));
  const choose = (next: Mode): void => {
    draft.change({ mode: next });
    onFocus();
  };
  useShortcut("mode", () => choose(modes[(modes.indexOf(mode) + 1) % modes.length] ?? mode));
  useShortcut("box", onFocus);

  const fault =
    pending?.kind === "sql" && pending.text === sql && pending.error instanceof ApiError ? pending.error : undefined;
  const position = fault?.details.position;
  const lastAsked =
    pending && !pending.kind.endsWith("sql")
      ? pending.text
      : turns.findLast(({ kind }) => kind === "question")?.question;

  return (
    <div class="composer-area chat-column">
      <form
        class={`composer composer-${mode}-mode`}
        aria-label="Message"
        onSubmit={(event) => {
          event.preventDefault();
          if (chat.busy) stop();
          else submit(typed);
          if (!TOUCH.matches) onFocus();
        }}
        onKeyDown={(event) => {
          if (event.key === "Escape" && !event.shiftKey && !event.defaultPrevented && !event.isComposing) stop();
        }}
      >
        {children}
        {mode === "sql" ? (
          <div class="composer-sql">
            <SqlEditor
              label="SQL"
              placeholder="SELECT …"
              value={sql}
              onChange={(value) => draft.change({ sql: value })}
              onRun={submit}
              error={fault && typeof position === "number" ? { message: fault.message, position } : undefined}
              focusKey={focusCount}
              autoFocus={focusCount > 0 && !document.activeElement?.matches(".modes :focus-visible")}
            />
          </div>
        ) : (
          <WordsBox
            label={mode === "change" ? "Describe a change" : "Ask a question"}
            placeholder={
              mode === "change"
                ? "Describe the change to make"
                : turns.length > 0
                  ? "Ask a follow-up question"
                  : "Ask a question about your data"
            }
            value={text}
            last={lastAsked}
            focusCount={focusCount}
            onValue={(value) => draft.change({ text: value })}
            onEnter={() => submit(text)}
            onFiles={onFiles}
          />
        )}
        <div class="composer-bar">
          <ModeSwitch modes={modes} mode={mode} onChoose={(next) => draft.change({ mode: next })} onDone={onFocus} />
          <IconButton
            icon="attach"
            size="small"
            label="Attach a CSV or Excel file"
            onClick={() => picker.current?.click()}
          />
          <input
            ref={picker}
            type="file"
            accept=".csv,.tsv,.txt,.xlsx,.xlsm"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              onFiles([...(currentTarget.files ?? [])]);
              currentTarget.value = "";
            }}
          />
          {chat.busy ? (
            // The second half of a double click on Send would land here.
            <Button
              type="submit"
              class="composer-send composer-stop"
              icon="stop"
              busy={pending?.stopping}
              onClick={(event) => event.detail > 1 && event.preventDefault()}
            >
              Stop
            </Button>
          ) : (
            <Button
              type="submit"
              class="composer-send"
              variant="primary"
              icon={mode === "sql" ? "play" : "arrow-up"}
              disabled={waits || typed.trim() === ""}
            >
              {MODES[mode].verb}
            </Button>
          )}
        </div>
      </form>
      <p class="composer-hint muted">{MODES[mode].hint}</p>
    </div>
  );
}
