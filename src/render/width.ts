import stringWidth from "fast-string-width";

const ASCII = /^[ -~]*$/;
/** Take no column, though the library counts them: zero-width spaces, and the later parts of a Hangul syllable. */
const INVISIBLE = /[\u200b\u200c\u200e\u200f\u2060\ufeff\u1160-\u11ff]/g;

/** The columns that a line of safe text takes in a terminal. */
export function widthOf(line: string): number {
  return ASCII.test(line) ? line.length : stringWidth(line.replace(INVISIBLE, ""));
}

/** The spaces that bring a line up to a width. */
export function padding(line: string, width: number): string {
  return " ".repeat(Math.max(0, width - widthOf(line)));
}

/** The largest measure among the items, or 0. There may be too many to spread into `Math.max`. */
export function largest<T>(items: T[], measure: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

/** A number, date or time inside text. Half of one reads as another value, so none is split. 1️⃣ is not one. */
const FIGURE = /(-?\d+(?:(?:[.:-]|e[+-]?)\d+)*)(?!\p{M})/u;

/** Code points that join a neighbour in one character. Text with none is spared the segmenter, which is slow. */
const JOINING = /[\p{M}\p{Cf}\p{Regional_Indicator}\p{Emoji_Modifier}\u0e33\u0eb3\u1100-\u11ff\uff9e\uff9f]/u;
let segmenter: Intl.Segmenter | undefined;

/** The smallest pieces that a line can be broken into: whole figures, and characters as a reader sees them. */
export function* atoms(line: string): Generator<string> {
  for (const [index, part] of line.split(FIGURE).entries()) {
    if (index % 2 === 1) yield part;
    else if (!JOINING.test(part)) yield* part;
    else {
      segmenter ??= new Intl.Segmenter();
      for (const { segment } of segmenter.segment(part)) yield segment;
    }
  }
}

/** The width of the longest figure in a line, below which `wrap` cannot go. */
export function longestFigure(line: string): number {
  return largest(
    line.split(FIGURE).filter((_, index) => index % 2 === 1),
    (figure) => figure.length,
  );
}

/** Breaks a line at spaces where it can, and inside a word where it must. Only a figure can exceed the width. */
export function wrap(line: string, width: number): string[] {
  if (widthOf(line) <= width) return [line];
  const lines: string[] = [];
  let current = "";
  let used = 0;
  const add = (piece: string, gap: string): void => {
    const size = widthOf(piece);
    if (used + gap.length + size > width) {
      if (current !== "") lines.push(current);
      [current, used] = [piece, size];
    } else {
      current += gap + piece;
      used += gap.length + size;
    }
  };
  for (const [index, word] of line.split(" ").entries()) {
    const pieces = widthOf(word) <= width ? [word] : [...atoms(word)];
    for (const [at, piece] of pieces.entries()) add(piece, index > 0 && at === 0 ? " " : "");
  }
  return [...lines, current];
}

export function clip(label: string, width: number): string {
  if (widthOf(label) <= width) return label;
  let start = "";
  for (const atom of atoms(label)) {
    if (widthOf(start + atom) >= width) break;
    start += atom;
  }
  return `${start}…`;
}
