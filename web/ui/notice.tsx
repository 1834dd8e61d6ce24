import "./tone.css";
import type { ComponentChildren, VNode } from "preact";
import { Icon } from "./icon.js";

const ICONS = { info: "info", success: "success", warning: "warning", danger: "error" } as const;

interface NoticeProps {
  /** `danger` is read out as soon as it appears. */
  tone?: keyof typeof ICONS;
  title?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone = "info", title, actions, children }: NoticeProps): VNode {
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon name={ICONS[tone]} size={18} />
      <div class="notice-body">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
        {actions && <div class="cluster notice-actions">{actions}</div>}
      </div>
    </div>
  );
}

/** One note as a sentence, and several as a list. */
export function Notes({ notes, ...look }: { tone: "info" | "warning"; title?: string; notes: string[] }): VNode | null {
  if (notes.length === 0) return null;
  return (
    <Notice {...look}>
      {notes.length === 1 ? (
        notes[0]
      ) : (
        <ul>
          {notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
    </Notice>
  );
}
