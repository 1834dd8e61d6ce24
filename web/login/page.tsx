import type { VNode } from "preact";
import { Page } from "../ui/page.js";

export function LoginPage({ expired }: { expired: boolean }): VNode {
  return (
    <main>
      <Page
        title={expired ? "Your login has expired" : "Sign in"}
        description="Open the link that pgtalk serve printed."
      />
    </main>
  );
}
