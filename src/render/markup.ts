import { safeText } from "./terminal.js";

/** Any text as the content of an element or a quoted attribute, in HTML or SVG. */
export function markupText(raw: string): string {
  return safeText(raw).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
