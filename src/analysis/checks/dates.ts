import type { A_Expr, Node } from "libpg-query";
import { castType, operatorOf, withoutCasts } from "../../sql/expressions.js";
import { insertion, type Splice } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import type { Block } from "../block.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { spanOf } from "../repair/site.js";

/** A date stands for its first instant, so as the last of a range of timestamps it leaves that day out. */
export function cutOffDays(query: Query): Doubt[] {
  return query.blocks.flatMap((block) => block.own("A_Expr").flatMap((test) => cutOffDay(query, block, test) ?? []));
}

function cutOffDay({ text }: Query, block: Block, test: A_Expr): Doubt | undefined {
  const isTurned = operatorOf(test) === ">=";
  const [subject, other] = isTurned ? [test.rexpr, test.lexpr] : [test.lexpr, test.rexpr];
  const [first, last] = test.kind === "AEXPR_BETWEEN" ? (as(other, "List")?.items ?? []) : [undefined, other];
  const reference = as(subject, "ColumnRef");
  const isTimestamp = /^timestamp[^[]*$/.test(block.storedColumn(subject)?.column.baseType ?? "");
  if (!reference || !last || !isTimestamp || !(first || /^([<>]?=)$/.test(operatorOf(test)))) return undefined;
  const day = dayIn(last);
  // From the first of one month to the first of another is meant to end at that midnight.
  const isOpenEnded = day?.endsWith("-01") && dayIn(first)?.endsWith("-01") && day !== dayIn(first);
  if (isOpenEnded || !(day || isDay(block, last))) return undefined;

  const span = spanOf(text, reference);
  const name = text.slice(span);
  const literal = as(withoutCasts(last), "A_Const")?.location ?? 0;
  const next = day && `'${new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10)}'`;
  if (!next || isTurned || operatorOf(test) === "=") {
    const what = `${name} has a time of day, so only the midnight at the start of ${day ?? "the last day"} is matched.`;
    return doubt(LIKELY, `${what} Compare ${name}::date instead.`, [insertion(span.end, "::date")]);
  }
  const and = text.tokens.findLast((token) => token.start < literal && /^and$/i.test(token.text));
  const splices: Splice[] = [
    { ...text.span(test.location), text: first ? ">=" : "<" },
    ...(first && and ? [insertion(and.end, ` ${name} <`)] : []),
    { ...text.span(literal), text: next },
  ];
  return doubt(
    LIKELY,
    `${name} has a time of day, so the range ends as ${day} begins, and leaves that day out. Use ${name} < ${next}.`,
    splices,
  );
}

function dayIn(node: Node | undefined): string | undefined {
  const day = /^\d{4}-\d\d-\d\d$/.exec(as(withoutCasts(node), "A_Const")?.sval?.sval ?? "")?.[0];
  return day && !Number.isNaN(Date.parse(day)) ? day : undefined;
}

/** Today, a cast to date, or the day before some boundary. */
function isDay(block: Block, node: Node): boolean {
  const isDayBefore =
    as(node, "A_Expr") && block.own("A_Const", node).some(({ sval }) => /(^|- ?)1 day$/.test(sval?.sval ?? ""));
  const isToday = as(node, "SQLValueFunction")?.op === "SVFOP_CURRENT_DATE";
  const isFromNow = block.own("FuncCall", node).length === 1 && /"now"/.test(JSON.stringify(node));
  return (
    isToday ||
    castType(node) === "date" ||
    (!!isDayBefore && !isFromNow && operatorOf(as(node, "A_Expr") ?? {}) !== "+")
  );
}
