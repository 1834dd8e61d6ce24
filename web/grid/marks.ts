/** A run of a value's text. One with a `name` would otherwise go unseen, or would reorder the text around it. */
interface Piece {
  text: string;
  name?: string;
}

const PLAIN = /^[!-~](?:[ -~]*[!-~])?$/;
const UNSEEN = new RegExp(
  [
    // Joiners and selectors are part of the spelling in emoji, and in scripts such as Persian and Hindi.
    /\u{1f3f4}[\u{e0061}-\u{e007a}]{4,6}\u{e007f}|[#*\d]\ufe0f\u20e3/u,
    /\p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\ufe0e|\ufe0f)?(?:\u200d(?=\p{Extended_Pictographic}))?/u,
    /(?![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{DI}])[\p{L}\p{M}](?:\u200c|\u200d)/u,
    /(?! )([\p{Cc}\p{Z}\p{DI}\ufff9-\ufffb])/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

const KNOWN: Record<string, Piece> = {
  "\n": { text: "↵", name: "line break" },
  "\r": { text: "CR", name: "carriage return" },
  "\t": { text: "→", name: "tab" },
  "\u00a0": { text: "°", name: "no-break space" },
};

/** Splits a value into its plain text and marks. With `keepsLines`, line breaks and tabs stay what they are. */
export function piecesOf(text: string, keepsLines = false): Piece[] {
  if (PLAIN.test(text)) return [{ text }];
  let [start, end] = [0, text.length];
  while (text[start] === " ") start++;
  while (end > start && text[end - 1] === " ") end--;
  const pieces = [spaces(start)];
  let done = start;
  for (const { 1: char, index } of text.matchAll(UNSEEN)) {
    if (!char || (keepsLines && (char === "\t" || (char === "\n" && index < text.length - 1)))) continue;
    pieces.push({ text: text.slice(done, index) }, markOf(char));
    done = index + char.length;
  }
  return [...pieces, { text: text.slice(done, end) }, spaces(text.length - end)].filter((piece) => piece.text !== "");
}

function spaces(count: number): Piece {
  return { text: " ".repeat(count), name: count === 1 ? "space" : `${count} spaces` };
}

function markOf(char: string): Piece {
  const code = `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return KNOWN[char] ?? { text: code, name: `invisible character ${code}` };
}

/** The start of a long value, never ending in half a character. */
export function startOf(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}
