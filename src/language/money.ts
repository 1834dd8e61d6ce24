import { type Doubt, doubt, LIKELY } from "../analysis/doubt.js";
import type { Query } from "../analysis/query.js";
import { isInCents } from "../analysis/units.js";
import { operatorOf } from "../sql/expressions.js";
import { as } from "../sql/tree.js";
import type { ShownResult } from "./derived.js";
import { type Evidence, unsupportedFigures } from "./figures.js";

const CURRENCY = String.raw`(?![¢￠])\p{Sc}|(?<!\p{L})(?:USD|EUR|GBP|CAD|AUD|CHF|d[oó]l+ar\p{L}*|euros?|pounds?|francs?|доллар\p{L}*|евро)(?!\p{L})|美元|欧元|ドル|ユーロ`;
const AMOUNT = String.raw`\d+(?:[,.'\u202F\u00A0]\d+)*(?: ?(?:[kmb]|thousand|[mb]illion)(?!\p{L}))?`;
const MONEY = new RegExp(`(?:${CURRENCY})[ *]*(${AMOUNT})|(${AMOUNT})[ *\u00A0]*(?:(?:US )?(?:${CURRENCY}))`, "giu");

/** The figures that a text gives with a currency's sign or name, and not as cents. */
function amountsIn(text: string): string[] {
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

/** "Over $500", where the query compares cents with 500. */
export function unitsAgainstCents(question: string, query: Query): Doubt[] {
  const amounts = amountsIn(question).map((amount) => Number(amount.replaceAll(",", "")));
  return (amounts.length > 0 ? query.blocks : []).flatMap((block) =>
    block.own("A_Expr").flatMap((test) => {
      const { ival, fval, location } = as(test.rexpr, "A_Const") ?? {};
      const value = Number(ival?.ival ?? fval?.fval);
      const isAsWritten = amounts.includes(value) && !amounts.includes(value / 100);
      if (!isAsWritten || !/^[<>=]+$/.test(operatorOf(test)) || !isInCents(block, test.lexpr)) return [];
      const cents = String(Math.round(value * 100));
      const text = `The question gives ${value} in whole units, and the query compares it with cents. Compare with ${cents}.`;
      return doubt(LIKELY, text, [{ ...query.text.span(location), text: cents }]);
    }),
  );
}
