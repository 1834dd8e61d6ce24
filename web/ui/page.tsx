import "./page.css";
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Icon } from "./icon.js";

interface PageProps {
  title: string;
  description?: ComponentChildren;
  actions?: ComponentChildren;
  back?: { href: string; label: string };
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · pgtalk`;
  }, [title]);
}

/** The frame of a page: its heading, which is also the tab's title, and a column for the rest. */
export function Page({ title, description, actions, back, children }: PageProps): VNode {
  useTitle(title);
  return (
    <div class="page">
      <div class="page-head">
        <div class="page-title">
          {back && (
            <a class="page-back small" href={back.href}>
              <Icon name="arrow-left" size={14} />
              {back.label}
            </a>
          )}
          <h1>{title}</h1>
          {description && <div class="muted">{description}</div>}
        </div>
        {actions && <div class="cluster">{actions}</div>}
      </div>
      {children}
    </div>
  );
}
