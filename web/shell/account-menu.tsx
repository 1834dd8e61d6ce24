import type { VNode } from "preact";
import { post } from "../api/client.js";
import { clearToken } from "../api/token.js";
import { useMe } from "../me.js";
import { navigate } from "../router.js";
import { useStore } from "../store.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { chooseTheme, theme } from "./theme.js";

const THEMES = [
  { id: "system", label: "Match the system", icon: "monitor" },
  { id: "light", label: "Light", icon: "sun" },
  { id: "dark", label: "Dark", icon: "moon" },
] as const;

export function AccountMenu(): VNode {
  const chosen = useStore(theme);
  const items: MenuItem[] = [
    ...THEMES.map(({ id, ...item }) => ({ ...item, checked: id === chosen, onSelect: () => chooseTheme(id) })),
    { label: "Sign out", icon: "sign-out", divided: true, onSelect: signOut },
  ];
  return <Menu class="account" label="Account and theme" icon="user" text={useMe().name} items={items} />;
}

async function signOut(): Promise<void> {
  // This browser forgets the token even if the server cannot be told.
  await post("/api/logout").catch(() => {});
  clearToken();
  navigate("/");
}
