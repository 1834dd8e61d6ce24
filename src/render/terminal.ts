import { styleText } from "node:util";

/** Where text is going. A pipe has `width: Infinity`. */
export interface Screen {
  width: number;
  color: boolean;
}

export type Style = Extract<Parameters<typeof styleText>[0], string>;

export function paint(screen: Screen, style: Style, text: string): string {
  // The screen has decided already: Node would otherwise judge by stdout, even for text bound for stderr.
  return screen.color && text !== "" ? styleText(style, text, { validateStream: false }) : text;
}

const HARMFUL = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Shows the characters that a terminal would obey (escapes, carriage returns, bidi overrides) as `␛` or `<U+202E>`.
 * Newlines and tabs are kept. Each character is judged alone, so a stream may be passed piece by piece.
 */
export function safeText(text: string): string {
  return text.replace(HARMFUL, (char) => (char === "\n" || char === "\t" ? char : picture(char)));
}

/** As `safeText`, on one line: a newline is shown as `↵` and a tab as `⇥`. */
export function safeLine(text: string): string {
  return text.replace(HARMFUL, picture);
}

function picture(char: string): string {
  if (char === "\n") return "↵";
  if (char === "\t") return "⇥";
  const code = char.charCodeAt(0);
  if (code < 0x20) return String.fromCharCode(0x2400 + code);
  return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
}
