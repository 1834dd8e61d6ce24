import type { A_Expr, Node } from "libpg-query";
import { nameOf, operatorOf, withoutCasts } from "../../sql/expressions.js";
import { insertion, type Splice } from "../../sql/text.js";
import { as, startOf } from "../../sql/tree.js";
import { shapeOf } from "../../sql/writes.js";
import type { Block } from "../block.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { spanOf } from "../repair/site.js";
import { timeTypeOf } from "../time-types.js";

/** A date stands for its first instant, so as the last of a range of timestamps it leaves that day out. */
export function cutOffDays(query: Query): Doubt[] {
  return query.blocks.flatMap((block) => block.own("A_Expr").flatMap((test) => cutOffDay(query, block, test) ?? []));
}

function cutOffDay({ text }: Query, block: Block, test: A_Expr): Doubt | undefined {
  const operator = operatorOf(test);
  if (!/^((NOT )?BETWEEN|<|<=|=|>=)$/.test(operator)) return undefined;
  const [subject, other] = operator === ">=" ? [test.rexpr, test.lexpr] : [test.lexpr, test.rexpr];
  const [first, last] = operator.endsWith("BETWEEN")
    ? (as(other, "List")?.items ?? [])
    : [lowerBound(block, subject), other];
  if (!last || timeTypeOf(block, subject) !== "timestamp") return undefined;
  const day = dayIn(last);
  const next = day && new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10);
  const isFromAFirst = dayIn(first)?.endsWith("-01") && day !== dayIn(first);
  // From the first of one month to the first of another is meant to end at that midnight.
  if ((isFromAFirst && day?.endsWith("-01")) || !(day || isDay(block, last))) return undefined;
  // `<` says where it ends, but a month does not end before its last day.
  if (operator === "<" && !(isFromAFirst && next?.endsWith("-01"))) return undefined;

  const reference = as(subject, "ColumnRef");
  if (!reference && operator === ">=") return undefined;
  const span = reference ? spanOf(text, reference) : text.operand(startOf(subject), test.location ?? 0);
  const name = text.slice(span);
  if (!next || !/^(BETWEEN|<=?)$/.test(operator)) {
    const asDate = reference ? `${name}::date` : `(${name})::date`;
    const what = `${name} has a time of day, so only the midnight at the start of ${day ?? "the last day"} is matched.`;
    return doubt(LIKELY, `${what} Compare ${asDate} instead.`, [{ ...span, text: asDate }]);
  }
  const literal = as(withoutCasts(last), "A_Const")?.location ?? 0;
  const and = text.tokens.findLast((token) => token.start < literal && /^and$/i.test(token.text));
  const splices: Splice[] = [
    { ...text.span(test.location), text: operator === "BETWEEN" ? ">=" : "<" },
    ...(operator === "BETWEEN" && and ? [insertion(and.end, ` ${name} <`)] : []),
    { ...text.span(literal), text: `'${next}'` },
  ];
  const what = `${name} has a time of day, so the range ends as ${day} begins, and leaves that day out.`;
  return doubt(LIKELY, `${what} Use ${name} < '${next}'.`, splices);
}

function lowerBound(block: Block, subject: Node | undefined): Node | undefined {
  return block.own("A_Expr").find((test) => operatorOf(test) === ">=" && shapeOf(test.lexpr) === shapeOf(subject))
    ?.rexpr;
}

/** The day of a literal that has no time, or midnight. */
function dayIn(node: Node | undefined): string | undefined {
  const literal = as(withoutCasts(node), "A_Const")?.sval?.sval ?? "";
  const day = /^(\d{4}-\d\d-\d\d)([ T]00:00(:00)?(Z|[-+][\d:]+)?)?$/.exec(literal)?.[1];
  return day && day < "9999" && !Number.isNaN(Date.parse(day)) ? day : undefined;
}

/** A date that stands by itself, or the day before some boundary. */
function isDay(block: Block, node: Node): boolean {
  const step = as(node, "A_Expr");
  // `current_date - 30` is where an age is reached, and no day that is meant to be in the range.
  if (!step) return timeTypeOf(block, node) === "date";
  const interval = as(withoutCasts(step.rexpr), "A_Const")?.sval?.sval ?? "";
  const isDayBefore = operatorOf(step) === "-" ? interval === "1 day" : /- ?1 day$/.test(interval);
  return isDayBefore && isMidnight(block, step.lexpr);
}

function isMidnight(block: Block, node: Node | undefined): boolean {
  const step = as(node, "A_Expr");
  if (step) return isMidnight(block, step.lexpr);
  const isTruncated = nameOf(as(withoutCasts(node), "FuncCall")) === "date_trunc";
  return isTruncated || !!dayIn(node) || timeTypeOf(block, node) === "date";
}
