import type { ComponentChildren, VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { ChatPage } from "../chat/page.js";
import { PAGES } from "../pages.js";
import { segmentsOf } from "../router.js";
import { lazy } from "../ui/lazy.js";
import { NotFound } from "../ui/not-found.js";
import { Page } from "../ui/page.js";
import { Failure } from "../ui/states.js";

const LAZY_PAGES = new Map(PAGES.map(({ path, load }) => [path, lazy(load)]));

/** The page at an address. */
export function Outlet({ path }: { path: string }): VNode {
  const [first = "chats", ...rest] = segmentsOf(path);
  const Shown = first === "chats" ? ChatPage : (LAZY_PAGES.get(`/${first}`) ?? UnknownPage);
  return (
    <Boundary key={first}>
      <Shown rest={rest} />
    </Boundary>
  );
}

/** A fault in one page leaves the navigation working. */
function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error] = useErrorBoundary((fault) => reportError(fault));
  if (!error) return children;
  return (
    <Page title="Something went wrong">
      <Failure title="This page could not be shown" error={error} onRetry={() => location.reload()} />
    </Page>
  );
}

function UnknownPage(): VNode {
  return (
    <Page title="Page not found">
      <NotFound title="There is nothing at this address">Check the link for a typing mistake.</NotFound>
    </Page>
  );
}
