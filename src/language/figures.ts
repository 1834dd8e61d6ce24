import { type Derived, derive, type ShownResult } from "./derived.js";

/** What an answer's figures may rest on. */
export interface Evidence {
  /** Text that the model was given in this turn: the question, tool results, and the SQL that ran. */
  texts: string[];
  results: ShownResult[];
  /** The date and time that it was told. They bear out dates, and no other figure. */
  now?: string;
}

const FIGURE = /(?<![\p{Script=Latin}\d_.])\d+(?:[,.'\u202F\u00A0]\d+)*/gu;
const STORED_TIME = /(?<=\d{4})-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?([+-]\d\d(:\d\d)?|Z)?)?/g;
const MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t?ember|t|ober)?\\b\\.?";
const DAYS = "\\d\\d?(?:\\s?[-–]\\s?\\d\\d?)?";
const DATE = new RegExp(
  [
    `\\d{4}-\\d\\d(?:-\\d\\d)?|\\d\\d?[/.]\\d\\d?[/.]\\d{4}|\\d\\d?/\\d\\d?/\\d\\d`,
    `${MONTH} ${DAYS}|${DAYS} ${MONTH}|\\d\\d?(?:st|nd|rd|th)|(?:month|day) \\d\\d?|\\d\\d?\\. \\p{L}+ \\d{4}`,
  ]
    .map((forms) => `\\b(?:${forms})(?![\\d\\p{L}]|[,.]\\d)`)
    .join("|"),
  "giu",
);
/** Code, the numbers of a list or a ranking, and times of day, which may be given on another clock. */
const NO_CLAIM =
  /```[\s\S]*?```|^[\s*#]*\d\d?[.)][\s*]|^\s*\|[\s*]*\d\d?[\s*]*(?=\|)|(#|\bno\. ?)1\b|\d\d?:\d\d(:\d\d(\.\d+)?)?|\b\d\d? ?[ap]\.?m\b/gim;
const HEDGE = /(about|around|roughly|approximately|nearly|almost|over|under|than|~|≈)[\s*]*\W?$/i;

/** What a figure's unit may have been multiplied by on its way from the stored value. */
const UNITS: [RegExp, number[]][] = [
  [/^thousand/, [1e3]],
  [/^(mill?i[oó]n|mill[oó]n|milh|mn\b|mio\b|млн|миллион)/, [1e6]],
  [/^[万萬]/, [1e4]],
  [/^(billion|bn\b)/, [1e9]],
  [/^trillion/, [1e12]],
  [/^k(i?b)?\b/, [1, 1e3, 2 ** 10]],
  [/^m(i?b)?\b/, [1, 1e6, 2 ** 20]],
  [/^(b|gi?b)\b/, [1, 1e9, 2 ** 30]],
  [/^(seconds?|secs?|s)\b/, [1, 1e3]],
  [/^(minutes?|mins?)\b/, [1, 60, 60e3]],
  [/^(hours?|hrs?|h)\b/, [1, 60, 3600, 3600e3, 1 / 24]],
  [/^days?\b/, [1, 24, 86_400, 86_400e3]],
];
const NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split(" ");

/** The figures in an answer that no result holds, even rounded, and that no simple sum or share of one gives. */
export function unsupportedFigures(answer: string, evidence: Evidence): string[] {
  const text = answer.replace(NO_CLAIM, " ");
  const prose = text.replace(DATE, " ");
  const given = evidence.texts.join("\n");
  const written = (given.replace(STORED_TIME, "").match(FIGURE) ?? []).flatMap((figure) => [
    ...readings(figure),
    // "1,2" may be a list as well as one number.
    ...figure
      .split(/^\d+\.\d+$/.test(figure) ? " " : /[^\d.]/)
      .flatMap((part) => (+part >= 0 ? part : part.split("."))),
  ]);
  const derived = derive(evidence.results);
  const known = [...new Set([...written.map(Number), ...derived.amounts])];
  const year = Number(evidence.now?.match(/\d{4}/));
  const dateParts = new Set([
    // A period may be named by its first and last days, or as last year.
    ...[1, 28, 29, 30, 31, year - 1, year + 1],
    ...(`${given} ${evidence.now}`.match(/\d+/g) ?? []).flatMap((part) => [+part, +part % 100]),
  ]);

  const figures = [...prose.matchAll(FIGURE)].filter(({ 0: figure, index }) => {
    if (/^\d{4}$/.test(figure) && Math.abs(Number(figure) - year) <= 1) return false;
    const place = { before: prose.slice(Math.max(0, index - 20), index), after: prose.slice(index + figure.length) };
    const holds = (number: string): boolean =>
      // A double cannot tell long numbers apart, so those must match digit for digit.
      number.length > 15 ? written.some((stored) => roundsTo(stored, number)) : fits(number, place, known, derived);
    return readings(figure).length > 0 ? !readings(figure).some(holds) : !figure.split(/\D/).every(holds);
  });
  const dates = (text.match(DATE) ?? []).filter((date) => date.match(/\d+/g)?.some((part) => !dateParts.has(+part)));
  return [...new Set([...figures.map(([figure]) => figure), ...dates, ...unsupportedWords(prose, evidence, known)])];
}

/** As English writes numbers, and as much of Europe does. */
export function readings(figure: string): string[] {
  const english = /^(\d+|\d{1,3}([,'\u202F\u00A0]\d{2,3})*[,'\u202F\u00A0]\d{3})(\.\d+)?$/.test(figure)
    ? [figure.replace(/[^\d.]/g, "")]
    : [];
  const european = /^(\d+,\d{1,2}|\d{1,3}([.\u202F\u00A0]\d{3})+(,\d+)?)$/.test(figure);
  return european ? [...english, figure.replace(/[^\d,]/g, "").replace(",", ".")] : english;
}

function fits(number: string, place: { before: string; after: string }, known: number[], derived: Derived): boolean {
  const unit = place.after
    .slice(0, 20)
    .replace(/^[\s*-]+/, "")
    .toLowerCase();
  const [whole = "", decimals = ""] = number.split(".");
  const hedged = HEDGE.test(place.before) || unit.startsWith("+");
  const zeros = hedged && !decimals ? (/(?<=[1-9])0*$/.exec(whole)?.[0].length ?? 0) : 0;
  const slack = (hedged ? 1 : 0.500001) * 10 ** (zeros - decimals.length);
  const among = (values: number[], scale = 1): boolean =>
    values.some((value) => Math.abs(Math.abs(value) / scale - Number(number)) < slack);

  if (/^(%|per ?cent)/.test(unit)) return among(known) || among(known, 0.01) || among([100, ...derived.shares]);
  // Money is often stored in cents.
  const scales = UNITS.find(([name]) => name.test(unit))?.[1] ?? (decimals.length === 2 ? [1, 100] : [1]);
  // Some quotient rounds to almost any small whole number.
  const mayBeRatio = decimals !== "" || /^(x\b|×|times|per\b|each\b)/.test(unit);
  return scales.some((scale) => among(known, scale)) || (mayBeRatio && among(derived.ratios));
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
    `\\b(?:are|were|has|have|had) (${NUMBER_WORDS.join("|")})\\b(?! (?:tables|columns|ways|possible|options))`,
    "gi",
  );
  return [...prose.matchAll(claim)]
    .map(([, word = ""]) => word.toLowerCase())
    .filter((word) => !known.includes(NUMBER_WORDS.indexOf(word) + 2) && !texts.some((text) => text.includes(word)));
}
