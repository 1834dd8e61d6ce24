const LENGTH = 10_000;

/** Cuts a text into blocks that join up to it: after a line if it can, else after a word, and never within a character. */
export function blocksOf(text: string): string[] {
  const blocks: string[] = [];
  let at = 0;
  while (text.length - at > LENGTH) {
    const most = text.slice(at, at + LENGTH);
    const length = most.lastIndexOf("\n") + 1 || most.lastIndexOf(" ") + 1 || most.search(/[\ud800-\udbff]?$/);
    blocks.push(most.slice(0, length));
    at += length;
  }
  return [...blocks, text.slice(at)];
}
