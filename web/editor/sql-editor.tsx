import "./sql-editor.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editor } from "./codemirror.js";
import type { SqlError } from "./error-mark.js";

interface SqlEditorProps {
  value: string;
  onChange: (sql: string) => void;
  /** On Ctrl-Enter or Cmd-Enter. */
  onRun?: (sql: string) => void;
  label: string;
  /** Its position is marked. Showing its message is left to the caller. */
  error?: SqlError;
  placeholder?: string;
  autoFocus?: boolean;
  /** It takes the focus whenever this changes. */
  focusKey?: number;
}

/** A plain text area until CodeMirror has loaded, or for good if it cannot, so that no keystroke is lost. */
export function SqlEditor(props: SqlEditorProps): VNode {
  const { value, label, error, placeholder, autoFocus, focusKey } = props;
  const [host, plain] = [useRef<HTMLDivElement>(null), useRef<HTMLTextAreaElement>(null)];
  const [editor, setEditor] = useState<Editor>();
  const latest = useRef(props);
  latest.current = props;
  const onChange = (sql: string): void => latest.current.onChange(sql);
  const onRun = (sql: string): boolean => {
    latest.current.onRun?.(sql);
    return latest.current.onRun !== undefined;
  };

  useLayoutEffect(() => {
    if (autoFocus) {
      plain.current?.focus();
      plain.current?.setSelectionRange(value.length, value.length);
    }
    let made: Editor | undefined;
    import("./codemirror.js").then(
      ({ createEditor }) => {
        const area = plain.current;
        if (!host.current || !area) return;
        made = createEditor(host.current, { value: latest.current.value, label, placeholder, onChange, onRun });
        if (document.activeElement === area) made.focus({ anchor: area.selectionStart, head: area.selectionEnd });
        setEditor(made);
      },
      () => {},
    );
    return () => made?.destroy();
  }, []);
  useLayoutEffect(() => editor?.setValue(value), [editor, value]);
  const focusedAt = useRef(focusKey);
  useLayoutEffect(() => {
    if (focusedAt.current !== focusKey) (editor ?? plain.current)?.focus();
    focusedAt.current = focusKey;
  }, [focusKey]);
  useLayoutEffect(() => editor?.setError(error), [editor, error?.message, error?.position]);

  return (
    <div class="sql-editor">
      {!editor && (
        <textarea
          ref={plain}
          aria-label={label}
          spellcheck={false}
          {...{ value, placeholder }}
          onInput={(event) => onChange(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && onRun(value)) event.preventDefault();
          }}
        />
      )}
      <div ref={host} />
    </div>
  );
}
