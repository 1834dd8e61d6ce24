import type { VNode } from "preact";
import { Button } from "../ui/button.js";
import { copyText } from "../ui/copy.js";
import { toast } from "../ui/toast.js";

/** The next step for someone who needs a second person. */
export function ShareButton({ path }: { path: string }): VNode {
  const copy = async (): Promise<void> => {
    if (await copyText(location.origin + path)) toast("The link is copied. Send it to a colleague.");
  };
  return (
    <Button icon="link" onClick={copy}>
      Copy link for a colleague
    </Button>
  );
}
