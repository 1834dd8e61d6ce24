import "./toast.css";
import type { VNode } from "preact";
import { Store, useStore } from "../store.js";

const SHOWN_MS = 4000;

const message = new Store<{ id: number; text: string; visible: boolean } | undefined>(undefined);
let count = 0;

/** A short confirmation that goes by itself. An error belongs in a `Notice`, which stays. */
export function toast(text: string): void {
  say(text, true);
}

/** Tells a screen reader what others can see has happened. */
export function announce(text: string): void {
  say(text, false);
}

function say(text: string, visible: boolean): void {
  const id = ++count;
  message.value = { id, text, visible };
  setTimeout(() => {
    if (id === count) message.value = undefined;
  }, SHOWN_MS);
}

/** The app's one live region. */
export function Toasts(): VNode {
  const shown = useStore(message);
  return (
    <div class="toasts" aria-live="polite">
      {shown && (
        <p key={shown.id} class={shown.visible ? "toast" : "visually-hidden"}>
          {shown.text}
        </p>
      )}
    </div>
  );
}
