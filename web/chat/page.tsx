import type { VNode } from "preact";
import type { PageProps } from "../pages.js";
import { Page } from "../ui/page.js";

export function ChatPage({ rest: [name] }: PageProps): VNode {
  return <Page title={name ?? "New chat"} />;
}
