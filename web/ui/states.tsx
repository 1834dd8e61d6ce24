import "./states.css";
import type { ComponentChildren, VNode } from "preact";
import { ApiError } from "../api/client.js";
import { Button } from "./button.js";
import { Icon, type IconName } from "./icon.js";
import { Notice } from "./notice.js";
import type { Load } from "./use-load.js";

export function Loading({ label = "Loading" }: { label?: string }): VNode {
  return (
    <div class="loading" role="status">
      <span class="spinner" />
      {label}
    </div>
  );
}

interface EmptyProps {
  icon?: IconName;
  title: string;
  /** The one obvious next step. */
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon = "search", title, action, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={icon} size={22} />
      </span>
      <p class="empty-title">{title}</p>
      {children && <div class="muted">{children}</div>}
      {action && <div class="cluster empty-action">{action}</div>}
    </div>
  );
}

interface FailureProps {
  error: unknown;
  title?: string;
  /** What to do, where the message is written for someone else. */
  advice?: string;
  onRetry?: () => void;
  /** In place of the button that retries. */
  actions?: ComponentChildren;
}

/** The server's messages say what to do next, so they are shown as they are. */
export function Failure({ error, title, advice, onRetry, actions }: FailureProps): VNode {
  const message = error instanceof Error ? error.message : String(error);
  const { detail, hint } = error instanceof ApiError ? error.details : {};
  const notes = [detail, hint, advice].filter(
    (note) => typeof note === "string" && !message.includes(note),
  ) as string[];
  const retry = onRetry && (
    <Button size="small" icon="refresh" onClick={() => onRetry()}>
      Try again
    </Button>
  );
  return (
    <Notice tone="danger" title={title} actions={actions ?? retry}>
      <p>{[message, ...notes].join("\n")}</p>
    </Notice>
  );
}

interface LoadedProps<T> {
  of: Load<T>;
  label?: string;
  children: (data: T) => ComponentChildren;
}

/** The loading and error states of a `useLoad`, and then its data. */
export function Loaded<T>({ of: { data, error, reload }, label, children }: LoadedProps<T>): VNode {
  return (
    <>
      {error && <Failure error={error} onRetry={reload} />}
      {data === undefined ? !error && <Loading label={label} /> : children(data)}
    </>
  );
}
