const OPEN = "<think>";
const CLOSE = "</think>";

/** Passes on a reply's text without the `<think>` block that opens it, where a server leaves that in. */
export function withoutThinking(write: (piece: string) => void): (piece: string) => void {
  let held: string | undefined = "";
  return (piece) => {
    if (held === undefined) return write(piece);
    held += piece;
    const start = held.trimStart();
    if (OPEN.startsWith(start)) return;
    let text = held;
    if (start.startsWith(OPEN)) {
      const end = start.indexOf(CLOSE);
      text = end < 0 ? "" : start.slice(end + CLOSE.length).trimStart();
    }
    if (text === "") return;
    held = undefined;
    write(text);
  };
}
