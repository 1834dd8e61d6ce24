import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { IconButton } from "./button.js";
import { announce, toast } from "./toast.js";

/** Resolves to whether it worked, and says so if it did not. */
export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served by plain HTTP to another machine has no `navigator.clipboard`.
    const fill = (event: ClipboardEvent): void => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("copy", fill, true);
    const copied = document.execCommand("copy");
    removeEventListener("copy", fill, true);
    if (!copied) toast("The browser did not allow copying. Select the text and copy it yourself.");
    return copied;
  }
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): VNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    announce("Copied");
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  return (
    <IconButton
      icon={copied ? "check" : "copy"}
      label={label}
      size="small"
      onClick={() => copyText(text).then(setCopied)}
    />
  );
}
