import { type Doubt, doubt, LIKELY } from "../analysis/doubt.js";
import type { Query } from "../analysis/query.js";
import { isInCents } from "../analysis/units.js";
import { operatorOf, withoutCasts } from "../sql/expressions.js";
import { as } from "../sql/tree.js";
import type { ShownResult } from "./derived.js";
import { type Evidence, readings, unsupportedFigures } from "./figures.js";

const CURRENCY = String.raw`(?![¢￠])\p{Sc}|(?<!\p{L})(?:USD|EUR|GBP|CAD|AUD|CHF|SEK|NOK|DKK|PLN|BRL|MXN|INR|CNY|kr|zł|reais|pesos|руб\p{L}*|d[oó]l+ar\p{L}*|euros?|pounds?|francs?|доллар\p{L}*|евро)(?!\p{L})|[美欧]?元|ドル|ユーロ`;
const AMOUNT = String.raw`\d+(?:[,.'\u202F\u00A0]\d+)*(?: ?(?:[kmb]|thousand|[mb]illion)(?!\p{L})|[万萬])?`;
const MONEY = new RegExp(`(?:${CURRENCY})[ *]*(${AMOUNT})|(${AMOUNT})[ *\u00A0]*(?:(?:US )?(?:${CURRENCY}))`, "giu");

/** Thousands are often set apart by a plain space, which elsewhere parts two figures. */
function withSpacedThousands(text: string): string {
  return text.replace(/(?<=(?<![\d.,])\d{1,3}) (?=\d{3}(?!\d))/g, "\u00A0");
}

/** The figures that a text gives with a currency's sign or name, and not as cents. */
function amountsIn(written: string): string[] {
  const text = withSpacedThousands(written);
  const isCents = ({ 0: all, index }: RegExpExecArray): boolean =>
    /^[\s*(-]*cent/i.test(text.slice(index + all.length));
  return [...text.matchAll(MONEY)].flatMap((match) => (isCents(match) ? [] : (match[1] ?? match[2] ?? [])));
}

/** A result with its cents as whole units. The point is moved in the text, so no digit is lost. */
export function inWholeUnits({ rows, withheld, cents = [] }: ShownResult): ShownResult {
  const shift = (cell: string): string =>
    cell.replace(/^(-?)(\d+)(?:\.(\d+))?$/, (_, sign, whole: string, decimals = "") => {
      const digits = whole.padStart(3, "0");
      return `${sign}${digits.slice(0, -2)}.${digits.slice(-2)}${decimals}`;
    });
  const cells = rows.cells.map((row) => row.map((cell, at) => (cell && cents[at] ? shift(cell) : cell)));
  return { rows: { ...rows, cells }, withheld };
}

/** As `unsupportedFigures`, where cents may also be told as whole units. */
export function unsupportedAmounts(answer: string, evidence: Evidence): string[] {
  const apart = inNeitherUnit(answer, evidence);
  const together = apart.length > 0 ? inNeitherUnit(withSpacedThousands(answer), evidence) : apart;
  return together.length < apart.length ? together : apart;
}

function inNeitherUnit(answer: string, evidence: Evidence): string[] {
  const asStored = unsupportedFigures(answer, evidence);
  if (!evidence.results.some(({ cents }) => cents?.includes(true))) return asStored;
  const asWhole = unsupportedFigures(answer, { ...evidence, results: evidence.results.map(inWholeUnits) });
  return asStored.filter((figure) => asWhole.includes(figure));
}

/** What is wrong with an answer that gives a number of cents as so many dollars or euros. */
export function centsToldAsUnits(answer: string, question: string, results: ShownResult[]): string | undefined {
  const holder = results.findLast(({ cents }) => cents?.includes(true));
  const holds = (amount: string, given: ShownResult[]): boolean =>
    unsupportedFigures(amount, { texts: [question], results: given }).length === 0;
  const wrong =
    holder && amountsIn(answer).find((each) => holds(each, results) && !holds(each, results.map(inWholeUnits)));
  const column = holder?.rows.columns[holder.cents?.indexOf(true) ?? 0];
  return wrong && `${column} is in cents, so ${wrong} is a hundred times the amount in whole units. Divide it by 100.`;
}

const SCALES: Record<string, number> = { hundred: 100, k: 1e3, thousand: 1e3, m: 1e6, million: 1e6 };
const NUMBER_WORDS = "a one two three four five six seven eight nine ten".split(" ");
const SPELT_OUT = new RegExp(`\\b(${NUMBER_WORDS.join("|")}) (hundred|thousand|million)\\b`, "gi");

/** The sums of money that a question may mean. "1.000 €" has two readings. */
function sumsIn(question: string): number[] {
  const scaleOf = (word = ""): number => SCALES[word.toLowerCase()] ?? 1;
  const inDigits = question.replace(SPELT_OUT, (_, count: string, scale: string) =>
    String(Math.max(1, NUMBER_WORDS.indexOf(count.toLowerCase())) * scaleOf(scale)),
  );
  return amountsIn(inDigits).flatMap((amount) => {
    const [, figure = "", scale] = /^(.*\d) ?(\D*)$/.exec(amount) ?? [];
    return readings(figure).map((reading) => Number(reading) * scaleOf(scale));
  });
}

/** "Over $500", where the query compares cents with 500. */
export function unitsAgainstCents(question: string, query: Query): Doubt[] {
  const sums = sumsIn(question);
  const tests = (sums.length > 0 ? query.blocks : []).flatMap((block) =>
    block.own("A_Expr").flatMap((test) => (/^([<>=]+|BETWEEN)$/.test(operatorOf(test)) ? { block, ...test } : [])),
  );
  return tests.flatMap(({ block, lexpr, rexpr }) => {
    const slips = [lexpr, ...(as(rexpr, "List")?.items ?? [rexpr])].flatMap((side) => {
      const { ival, fval, location } = as(withoutCasts(side), "A_Const") ?? {};
      const value = Number(ival?.ival ?? fval?.fval);
      const isAsWritten = sums.includes(value) && !sums.includes(value / 100);
      return isAsWritten ? { value, ...query.text.span(location), text: String(Math.round(value * 100)) } : [];
    });
    const last = slips.at(-1);
    if (!last || ![lexpr, rexpr].some((side) => isInCents(block, side))) return [];
    const text = `The question gives ${last.value} in whole units, and the query compares it with cents. Compare with ${last.text}.`;
    return doubt(LIKELY, text, slips);
  });
}
