import "./tone.css";
import type { ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.js";

interface BadgeProps {
  tone?: "neutral" | "accent" | "success" | "warning" | "danger";
  icon?: IconName;
  children: ComponentChildren;
}

export function Badge({ tone = "neutral", icon, children }: BadgeProps): VNode {
  return (
    <span class={`badge tone-${tone}`}>
      {icon && <Icon name={icon} size={12} />}
      {children}
    </span>
  );
}
