import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { SignOutEverywhere, signOut } from "../login/sign-out.js";
import { useMe } from "../me.js";
import { useStore } from "../store.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { chooseTheme, theme } from "./theme.js";

const THEMES = [
  { id: "system", label: "Match the system", icon: "monitor" },
  { id: "light", label: "Light", icon: "sun" },
  { id: "dark", label: "Dark", icon: "moon" },
] as const;

export function AccountMenu({ onHelp }: { onHelp: () => void }): VNode {
  const chosen = useStore(theme);
  const { name, login } = useMe();
  const [confirming, setConfirming] = useState(false);
  const confirm = (): void => setConfirming(true);
  const items: MenuItem[] = [
    ...THEMES.map(({ id, ...item }) => ({ ...item, checked: id === chosen, onSelect: () => chooseTheme(id) })),
    { label: "Keyboard shortcuts", icon: "keyboard", divided: true, onSelect: onHelp },
    { label: "Sign out", icon: "sign-out", onSelect: login === "token" ? confirm : signOut },
  ];
  if (login !== "token") items.push({ label: "Sign out everywhere", icon: "sign-out", onSelect: confirm });
  return (
    <>
      <Menu class="account" label="Account and theme" icon="user" text={name} items={items} />
      {confirming && <SignOutEverywhere onClose={() => setConfirming(false)} />}
    </>
  );
}
