import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** On a touch screen the focus raises a keyboard over half the page, so it is never given unasked. */
export const TOUCH = matchMedia("(pointer: coarse)");

/** Safari ends a composition before the Enter that confirms it, and marks that key with this code instead. */
const COMPOSING = 229;

interface WordsBoxProps {
  label: string;
  placeholder: string;
  value: string;
  /** What the up arrow brings back into an empty box. */
  last: string | undefined;
  focusCount: number;
  onValue: (value: string) => void;
  onEnter: () => void;
  onFiles: (files: File[]) => void;
}

/** A text area that grows with its text. Enter sends, and Shift+Enter starts a line. */
export function WordsBox({
  label,
  placeholder,
  value,
  last,
  focusCount,
  onValue,
  onEnter,
  onFiles,
}: WordsBoxProps): VNode {
  const ref = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (focusCount > 0 && !document.activeElement?.matches(".modes :focus-visible")) ref.current?.focus();
  }, [focusCount]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.isComposing || event.keyCode === COMPOSING || event.shiftKey) return;
    if (event.key === "Enter") onEnter();
    else if (event.key === "ArrowUp" && value === "" && last) onValue(last);
    else return;
    event.preventDefault();
  };
  // Cells that are copied from a spreadsheet come as text and as a picture, and the text is what is meant.
  const onPaste = ({ clipboardData }: ClipboardEvent): void => {
    if (clipboardData && !clipboardData.types.includes("text/plain")) onFiles([...clipboardData.files]);
  };
  return (
    <div class="words-box" data-text={value}>
      <textarea
        ref={ref}
        rows={1}
        dir="auto"
        enterkeyhint="send"
        aria-label={label}
        placeholder={placeholder}
        value={value}
        onInput={({ currentTarget }) => onValue(currentTarget.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
    </div>
  );
}
