import type { VNode } from "preact";
import { ChatList } from "../chat/chat-list.js";
import { useMe } from "../me.js";
import { PAGES, type PageEntry } from "../pages.js";
import { segmentsOf, useAddress } from "../router.js";
import { IconButton } from "../ui/button.js";
import { Icon, Logo } from "../ui/icon.js";
import { AccountMenu } from "./account-menu.js";

export function Brand(): VNode {
  const { database } = useMe();
  return (
    <div class="brand">
      <Logo />
      <strong>pgtalk</strong>
      <span class="truncate muted small" title={database}>
        {database}
      </span>
    </div>
  );
}

/** `onClose` is given when it is in the drawer. */
export function Sidebar({ onHelp, onClose }: { onHelp: () => void; onClose?: () => void }): VNode {
  const me = useMe();
  const here = `/${segmentsOf(useAddress().path)[0] ?? ""}`;
  const link = ({ path, label, icon, Badge }: Omit<PageEntry, "load">): VNode => (
    <a key={path} class="nav-link" href={path} aria-current={path === here ? "page" : undefined}>
      <Icon name={icon} size={18} />
      {label} {Badge && <Badge />}
    </a>
  );
  return (
    <aside class="sidebar" aria-label="Sidebar">
      <div class="sidebar-head">
        <Brand />
        {onClose && <IconButton icon="close" label="Close navigation" onClick={onClose} />}
      </div>
      <nav aria-label="Pages">
        {link({ path: "/", label: "New chat", icon: "plus" })}
        {PAGES.filter(({ listed }) => listed?.(me) ?? true).map(link)}
      </nav>
      <ChatList />
      <div class="sidebar-foot">
        <AccountMenu onHelp={onHelp} />
      </div>
    </aside>
  );
}
