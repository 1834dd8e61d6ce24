import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { navigate, useAddress } from "../router.js";
import { IconButton, LinkButton } from "../ui/button.js";
import { Modal } from "../ui/dialog.js";
import { Outlet } from "./outlet.js";
import { useShortcut } from "./shortcuts.js";
import { ShortcutsDialog } from "./shortcuts-dialog.js";
import { Brand, Sidebar } from "./sidebar.js";

const NARROW = matchMedia("(width < 52rem)");

/** The navigation beside the page, or on a narrow screen in a drawer. */
export function Shell(): VNode {
  const address = useAddress();
  const narrow = useNarrow();
  const [drawer, setDrawer] = useState(false);
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => setDrawer(false), [address, narrow]);
  useFocusOnNavigation(main, address.path);

  const [help, setHelp] = useState(false);
  const showHelp = (): void => setHelp(true);
  useShortcut("help", showHelp);
  useShortcut("newChat", () => navigate("/"));
  useShortcut("search", () => {
    setDrawer(narrow);
    // Once the drawer is there.
    setTimeout(() => document.getElementById("chat-search")?.focus());
  });

  const skip = (event: Event): void => {
    event.preventDefault();
    main.current?.focus();
  };
  return (
    <div class="shell">
      {/* biome-ignore lint/a11y/useValidAnchor: a link is what people expect here, but the fragment is the token's. */}
      <a class="skip-link" href="#main" onClick={skip}>
        Skip to content
      </a>
      {narrow ? (
        <header class="topbar">
          <IconButton icon="menu" label="Open navigation" aria-haspopup="dialog" onClick={() => setDrawer(true)} />
          <Brand />
          <LinkButton href="/" variant="ghost" icon="plus">
            New chat
          </LinkButton>
        </header>
      ) : (
        <Sidebar onHelp={showHelp} />
      )}
      {drawer && (
        <Modal class="drawer" aria-label="Navigation" onClose={() => setDrawer(false)}>
          <Sidebar onHelp={showHelp} onClose={() => setDrawer(false)} />
        </Modal>
      )}
      <main id="main" ref={main} tabIndex={-1}>
        <Outlet path={address.path} />
      </main>
      {help && <ShortcutsDialog onClose={() => setHelp(false)} />}
    </div>
  );
}

function useNarrow(): boolean {
  const [narrow, setNarrow] = useState(NARROW.matches);
  useEffect(() => {
    const update = (): void => setNarrow(NARROW.matches);
    NARROW.addEventListener("change", update);
    return () => NARROW.removeEventListener("change", update);
  }, []);
  return narrow;
}

/** Does what loading a page would: back to the top, and the focus to the content, unless the page has placed it. */
function useFocusOnNavigation(main: { current: HTMLElement | null }, path: string): void {
  const last = useRef(path);
  useEffect(() => {
    if (last.current === path) return;
    last.current = path;
    if (main.current?.contains(document.activeElement) && document.activeElement !== main.current) return;
    main.current?.scrollTo(0, 0);
    main.current?.focus();
  }, [path]);
}
