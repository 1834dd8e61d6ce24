const FILLER = new Set(
  `a about all also an and any are as at be been being both but by can could did do does each either every find for from
  get give had has have how i if in into is it its list many me much my no not of on or our please return s show so
  some tell than that the their them there these they this those to us was we were what whats when where which who
  whose with would you your`.split(/\s+/),
);

/** Plurals that only add an s, though they end as `cities`, `buses` or `batches` do. */
const ENDS_IN_E = /(movie|cookie|calorie|rookie|selfie|zombie|hoodie|^[tp]ie|[ao]use|^use|cache|niche|tranche)s$/;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const UNSPACED_RUN = new RegExp(`${UNSPACED.source}+`, "gu");
let segmenter: Intl.Segmenter | undefined;

/** The words of a question or of a name, in lower case and without accents: `orderID_2` gives order, id, 2. */
export function wordsOf(text: string): string[] {
  // Nearly every name is ASCII, and the patterns for all scripts are slow to compile and to run.
  if (/^[ -~]*$/.test(text))
    return (
      text
        .replace(/([a-z])(?=[A-Z])/g, "$1 ")
        .toLowerCase()
        .match(/[a-z]+|\d+/g) ?? []
    );
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").replace(UNSPACED_RUN, segmented);
  return fold(spaced).match(/\p{L}+|\p{N}+/gu) ?? [];
}

/** Whether a word is of a script that is written without spaces, where two letters may be a whole noun. */
export function isUnspaced(word: string): boolean {
  return UNSPACED.test(word);
}

function segmented(run: string): string {
  segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
  return ` ${Array.from(segmenter.segment(run), ({ segment }) => segment).join(" ")} `;
}

export function fold(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

export function isFiller(word: string): boolean {
  return FILLER.has(word);
}

export function singular(word: string): string {
  if (word.length < 4 || /(ss|us|is)$/.test(word)) return word;
  if (ENDS_IN_E.test(word)) return word.slice(0, -1);
  return word.replace(/ies$/, "y").replace(/(?<=ss|us|x|ch|sh)es$|s$/, "");
}

/** A rough root, enough for "shipped", "shipping" and "ships" to meet. */
export function stem(word: string): string {
  const root = singular(word).replace(/(?<=\p{L}{3})(ing|ed)$/u, "");
  return root.length > 3 ? root.replace(/e$/, "").replace(/(\p{L})\1$/u, "$1") : root;
}

/** The roots of the words that carry meaning. */
export function termsOf(text: string): string[] {
  return wordsOf(text)
    .filter((word) => !isFiller(word))
    .map(stem);
}
