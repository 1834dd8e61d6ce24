import "./button.css";
import type { ButtonHTMLAttributes, ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.js";

export interface ButtonLook {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  size?: "small" | "medium";
  icon?: IconName;
  class?: string;
}

interface ButtonProps extends ButtonLook, Omit<ButtonHTMLAttributes<HTMLButtonElement>, keyof ButtonLook> {
  /** Shows a spinner and ignores clicks. Unlike `disabled`, it keeps the focus. */
  busy?: boolean;
}

function classOf({ variant = "secondary", size = "medium", class: more = "" }: ButtonLook): string {
  return `button button-${variant} button-${size} ${more}`;
}

export function Button({ variant, size, icon, busy, class: more, children, onClick, ...rest }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={classOf({ variant, size, class: more })}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  class: more = "",
  ...rest
}: ButtonProps & { icon: IconName; label: string }): VNode {
  return <Button variant="ghost" aria-label={label} title={label} class={`button-icon ${more}`} {...rest} />;
}

export function LinkButton({
  href,
  children,
  ...look
}: ButtonLook & { href: string; children: ComponentChildren }): VNode {
  return (
    <a href={href} class={classOf(look)}>
      {look.icon && <Icon name={look.icon} />}
      {children}
    </a>
  );
}
