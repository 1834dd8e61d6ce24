import { useEffect, useRef } from "preact/hooks";

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
export const MODIFIER = IS_APPLE ? "⌘" : "Ctrl";

/** None is a lone letter, which would get in the way of speech input and of a screen reader's own keys. */
export const SHORTCUTS = {
  newChat: { keys: [MODIFIER, "Shift", "O"], does: "Start a new chat" },
  search: { keys: [MODIFIER, "K"], does: "Search your chats" },
  box: { keys: ["Shift", "Escape"], does: "Go to the message box" },
  mode: { keys: [MODIFIER, "."], does: "Switch between words and SQL" },
  help: { keys: [MODIFIER, "/"], does: "Show these shortcuts" },
};

export function useShortcut(name: keyof typeof SHORTCUTS, act: () => void): void {
  const latest = useRef(act);
  latest.current = act;
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (!matches(event, SHORTCUTS[name].keys) || event.defaultPrevented || document.querySelector(":modal")) return;
      event.preventDefault();
      latest.current();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}

function matches({ key, metaKey, ctrlKey, shiftKey, altKey }: KeyboardEvent, keys: string[]): boolean {
  // A form's autofill sends a keydown with no key.
  if (altKey || key?.toLowerCase() !== keys.at(-1)?.toLowerCase()) return false;
  // Some layouts need Shift to type a slash or a full stop.
  const isSign = !/\w/.test(key);
  return (IS_APPLE ? metaKey : ctrlKey) === keys.includes(MODIFIER) && (isSign || shiftKey === keys.includes("Shift"));
}
