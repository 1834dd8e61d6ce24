import "./link-list.css";
import type { ComponentChildren, VNode } from "preact";

export function LinkList({ children }: { children: ComponentChildren }): VNode {
  return <ul class="link-list">{children}</ul>;
}

interface LinkRowProps {
  href: string;
  title: string;
  badge?: VNode;
  /** The lines under the title. */
  children: ComponentChildren;
}

/** The title is the link, and the whole row its target. */
export function LinkRow({ href, title, badge, children }: LinkRowProps): VNode {
  return (
    <li class="link-row">
      <div class="link-row-head">
        <a href={href} dir="auto">
          {title}
        </a>
        {badge}
      </div>
      {children}
    </li>
  );
}
