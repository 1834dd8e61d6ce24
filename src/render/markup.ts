import { safeText } from "./terminal.js";

const ENTITIES: Record<string, string> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "#39" };

/** Any text as the content of an element or a quoted attribute, in HTML or SVG. */
export function markupText(raw: string): string {
  return safeText(raw).replace(/[&<>"']/g, (char) => `&${ENTITIES[char]};`);
}
