import { fstatSync, writeFileSync } from "node:fs";
import { paint, type Screen, type Style, safeLine, safeText } from "../render/terminal.js";
import { wrap } from "../render/width.js";

export { counted } from "../words.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const CLEAR_LINE = "\r\x1b[K";

/** Whether the stream is a terminal on which a line can be drawn again. */
export function isLive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

/** Ask anew for each piece of output, since a window may be resized. */
export function screenOf(stream: NodeJS.WriteStream = process.stdout): Screen {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  const color = !NO_COLOR && (FORCE_COLOR ? !/^(0|false)$/.test(FORCE_COLOR) : isLive(stream));
  return { width: stream.isTTY ? stream.columns || 80 : Infinity, color };
}

/** Any text as safe lines that fit the screen. */
export function prose(text: string, screen: Screen, style?: Style): string {
  const lines = safeText(text).split("\n");
  const fitted = screen.width === Infinity ? lines : lines.flatMap((line) => wrapWords(line, screen.width));
  return fitted.map((line) => (style ? paint(screen, style, line) : line)).join("\n");
}

function wrapWords(line: string, width: number): string[] {
  return wrap(line.replaceAll("\t", "    "), width);
}

/** Writes a result to stdout. The text must be safe already, as all that `render/` and `prose` give is. */
export function print(text: string): void {
  clearStatus();
  if (!fstatSync(process.stdout.fd).isFile()) return void process.stdout.write(`${text}\n`);
  // Node's stdout takes a short write to a file for a whole one, so a full disk would pass unseen.
  try {
    writeFileSync(process.stdout.fd, Buffer.from(`${text}\n`));
  } catch (error) {
    process.stdout.emit("error", error);
  }
}

/** Writes any text to stdout, as part of a result. */
export function say(text: string, style?: Style): void {
  print(prose(text, screenOf(), style));
}

/** Writes any text to stderr: it is about the work, and no part of its result. */
export function tell(text: string, style: Style = "dim"): void {
  clearStatus();
  process.stderr.write(`${prose(text, screenOf(process.stderr), style)}\n`);
}

/** One object on one line. JSON would leave some characters raw that a terminal obeys. */
export function printJson(value: object): void {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(JSON.stringify(value).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escaped));
}

let status: { text: string; timer: NodeJS.Timeout; drawn: boolean } | undefined;

/** Shows a spinner and this text on a terminal's stderr, until the next status or any other output. */
export function showStatus(text: string): void {
  if (!isLive(process.stderr)) return;
  status ??= { text, timer: setInterval(drawStatus, FRAME_MS).unref(), drawn: false };
  status.text = text;
}

export function clearStatus(): void {
  if (status?.drawn) process.stderr.write(CLEAR_LINE);
  clearInterval(status?.timer);
  status = undefined;
}

function drawStatus(): void {
  if (!status) return;
  const screen = screenOf(process.stderr);
  const frame = SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length];
  // A line that wrapped could not be drawn over.
  const [line, more] = wrap(safeLine(status.text.slice(0, 2 * screen.width)), screen.width - 4);
  process.stderr.write(CLEAR_LINE + paint(screen, "dim", `${frame} ${line}${more ? "…" : ""}`));
  status.drawn = true;
}
