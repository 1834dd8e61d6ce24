import { copyText } from "../ui/copy.js";
import type { Clipping } from "./clipping.js";

/** Resolves to whether it worked. A copy event carries HTML too, and works on plain HTTP, unlike `navigator.clipboard`. */
export async function copyClipping({ text, html }: Clipping): Promise<boolean> {
  const ended = new AbortController();
  const options = { capture: true, signal: ended.signal };
  let filled = false;
  const fill = (event: ClipboardEvent): void => {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", text);
    if (html) event.clipboardData?.setData("text/html", html);
    filled = event.clipboardData !== null;
  };
  addEventListener("copy", fill, options);
  // Without this, Safari copies only while text is selected.
  addEventListener("beforecopy", (event) => event.preventDefault(), options);
  document.execCommand("copy");
  ended.abort();
  return filled || copyText(text);
}
