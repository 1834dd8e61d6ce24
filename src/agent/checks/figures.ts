import type { Success } from "../attempt.js";

/** What an answer's figures may rest on. */
export interface Evidence {
  /** Text that the model was given in this turn: the question, tool results, and the SQL that ran. */
  texts: string[];
  results: Pick<Success, "rows" | "withheld">[];
}

const FIGURE = /(?<![\p{L}\d_.])\d+(?:[,.'\u202F\u00A0]\d+)*/gu;
const SUFFIX = /^\s?(%|percent|per cent|k\b|thousand|m\b|mn\b|million|b\b|bn\b|billion|trillion)/i;
const SCALES: Record<string, number> = { k: 1e3, thousand: 1e3, m: 1e6, b: 1e9, trillion: 1e12 };
const HEDGE = /(about|around|roughly|approximately|nearly|almost|over|under|than|~|≈)\s?\W?$/i;
const NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split(" ");
/** Among many numbers, some difference or ratio matches any figure by chance. */
const MOST_COMPARED = 12;

/** The figures in an answer that no result holds, even rounded, and that no simple sum or share of one gives. */
export function unsupportedFigures(answer: string, evidence: Evidence): string[] {
  const prose = answer.replace(/```[\s\S]*?```/g, "").replace(/^\s*(\d+[.)]\s|\|\s*\d+\s*(?=\|))/gm, "");
  const digits = new Set(evidence.texts.flatMap((text) => text.match(/\d+(\.\d+)?/g) ?? []));
  for (const text of evidence.texts) for (const part of text.match(/\d+/g) ?? []) digits.add(part);
  for (const text of evidence.texts)
    for (const [figure] of text.matchAll(FIGURE)) digits.add(figure.replaceAll(",", ""));
  const { amounts, shares } = derive(evidence.results);
  const known = [...[...digits].map(Number), ...amounts];

  const unsupported = [...prose.matchAll(FIGURE)].filter(({ 0: figure, index }) => {
    const suffix = SUFFIX.exec(prose.slice(index + figure.length))?.[1]?.toLowerCase();
    const isShare = suffix === "%" || suffix?.startsWith("per");
    const scale = suffix && !isShare ? (SCALES[suffix] ?? SCALES[suffix[0] ?? ""] ?? 1) : 1;
    const hedged = HEDGE.test(prose.slice(Math.max(0, index - 16), index));
    const pool = isShare ? [...known, ...shares, ...known.map((value) => value * 100)] : known;
    const holds = (text: string): boolean =>
      // A double cannot tell long numbers apart, so those must match digit for digit.
      text.length > 15 ? [...digits].some((stored) => roundsTo(stored, text)) : pool.some(near(text, scale, hedged));
    // "1,2" may be a list or a date as well as one number.
    return !readings(figure).some(holds) && !(readings(figure).length === 0 && figure.split(/\D/).every(holds));
  });
  return [...new Set([...unsupported.map(([figure]) => figure), ...unsupportedWords(prose, evidence, known)])];
}

/** As English writes numbers, and as much of Europe does. */
function readings(figure: string): string[] {
  const english = /^(\d+|\d{1,3}([,'\u202F\u00A0]\d{2,3})+)(\.\d+)?$/.test(figure)
    ? [figure.replace(/[^\d.]/g, "")]
    : [];
  const european = /^(\d+,\d{1,2}|\d{1,3}([.\u202F\u00A0]\d{3})+(,\d+)?)$/.test(figure);
  return european ? [...english, figure.replace(/[^\d,]/g, "").replace(",", ".")] : english;
}

function near(text: string, scale: number, hedged: boolean): (value: number) => boolean {
  const [whole = "", decimals = ""] = text.split(".");
  const zeros = hedged && !decimals ? (/(?<=[1-9])0*$/.exec(whole)?.[0].length ?? 0) : 0;
  const slack = (hedged ? 1 : 0.500001) * 10 ** (zeros - decimals.length) * scale;
  return (value) => Math.abs(Math.abs(value) - Number(text) * scale) < slack;
}

function roundsTo(stored: string, text: string): boolean {
  const places = text.split(".")[1]?.length ?? 0;
  const [whole = "", decimals = ""] = stored.split(".");
  return (
    (BigInt(whole + decimals.padEnd(places + 1, "0").slice(0, places + 1)) + 5n) / 10n === BigInt(text.replace(".", ""))
  );
}

/** "There are seven orders" is judged only against a single value, or none; elsewhere such words are mostly prose. */
function unsupportedWords(prose: string, { texts, results }: Evidence, known: number[]): string[] {
  if (results.some(({ rows }) => rows.cells.flat().length !== 1)) return [];
  const claim = new RegExp(
    `\\b(?:are|were|has|have|had) (${NUMBER_WORDS.join("|")})\\b(?! (?:tables|columns|ways))`,
    "gi",
  );
  return [...prose.matchAll(claim)]
    .map(([, word = ""]) => word.toLowerCase())
    .filter((word) => !known.includes(NUMBER_WORDS.indexOf(word) + 2) && !texts.some((text) => text.includes(word)));
}

/** What a careful reader may work out from the rows: counts, totals, means, differences, ratios and shares. */
function derive(results: Evidence["results"]): { amounts: number[]; shares: number[] } {
  const amounts: number[] = [];
  const shares: number[] = [];
  const numbers: number[] = [];
  for (const { rows, withheld } of results) {
    const total = rows.cells.length;
    if (!rows.truncated) amounts.push(total);
    rows.columns.forEach((_, index) => {
      if (withheld[index]) return;
      const cells = rows.cells.map((row) => row[index] ?? null);
      const values = cells.flatMap((cell) => (cell?.trim() && Number.isFinite(Number(cell)) ? [Number(cell)] : []));
      numbers.push(...values.slice(0, 1000));
      if (rows.truncated) return;
      const counts = new Map<unknown, number>();
      for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
      const sizes = [...new Set(counts.values())];
      const sum = values.reduce((a, b) => a + b, 0);
      amounts.push(counts.size, ...sizes, ...(values.length > 0 ? [sum, sum / values.length] : []));
      shares.push(
        ...sizes.map((size) => (100 * size) / total),
        ...values.slice(0, 100).map((value) => (100 * value) / sum),
      );
    });
  }
  for (const [at, a] of numbers.length <= MOST_COMPARED ? numbers.entries() : []) {
    for (const b of numbers.toSpliced(at, 1)) {
      amounts.push(a - b, a + b, a / b);
      shares.push((100 * a) / b, (100 * (a - b)) / b, (100 * a) / (a + b));
    }
  }
  return { amounts: [...amounts, ...numbers], shares };
}
