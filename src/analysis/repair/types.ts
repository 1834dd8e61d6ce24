import { isKey, labelOf, referredBy } from "../../schema/naming.js";
import { fold } from "../../schema/words.js";
import { quoteName, quoteText } from "../../sql/quote.js";
import { insertion } from "../../sql/text.js";
import { as, nameParts } from "../../sql/tree.js";
import type { Rewrite } from "../doubt.js";
import { filtersOf } from "../filters.js";
import { joinHolding, rejoin } from "./joins.js";
import { type Site, spanOf } from "./site.js";

/** An operator or a function that does not exist for these types. */
export function mendTypes(site: Site): Rewrite | undefined {
  return mendOperator(site) ?? mendCall(site);
}

function mendOperator(site: Site): Rewrite | undefined {
  const { block, node } = site.find("A_Expr") ?? {};
  if (!block || !node) return undefined;
  const [left, right] = [block.column(node.lexpr), block.column(node.rexpr)];
  const join = left && right && joinHolding(block, node);
  if (join) return rejoin(site.text, block, join);

  const reference = as(node.lexpr, "ColumnRef");
  if (!left || !reference) return undefined;
  const inner = block.subquery(as(node.rexpr, "SubLink")?.subselect);
  const given = inner?.own("ColumnRef", inner.select.targetList)[0];
  if (given && inner.holders(left.column.name).length > 0 && inner.resolve(given)?.column !== left.column) {
    const splices = [{ ...spanOf(site.text, given), text: quoteName(left.column.name) }];
    return { splices, why: `${left.column.name} can only be compared with its like.`, guessed: true };
  }
  const { end } = spanOf(site.text, reference);
  const isPattern = node.kind === "AEXPR_LIKE" || node.kind === "AEXPR_ILIKE";
  if (isPattern && left.column.family !== "text") {
    return { splices: [insertion(end, "::text")], why: `${left.column.name} is not text, so it was cast.` };
  }
  if (left.column.family !== "text") return undefined;
  const numbers = (as(node.rexpr, "List")?.items ?? [node.rexpr]).map((item) => as(item, "A_Const"));
  const why = `${left.column.name} is stored as text.`;
  if (
    /^(=|<>)$/.test(String(nameParts(node.name))) &&
    numbers.every((number) => number?.ival && (number.ival.ival ?? 0) >= 0)
  ) {
    const spans = numbers.map((number) => site.text.span(number?.location));
    return { splices: spans.map((span) => ({ ...span, text: quoteText(site.text.slice(span)) })), why, guessed: true };
  }
  return { splices: [insertion(end, "::numeric")], why, guessed: true };
}

function mendCall({ text, ...site }: Pick<Site, "text" | "blocks" | "offset">): Rewrite | undefined {
  const call = site.blocks.flatMap((block) => block.own("FuncCall")).find(({ location }) => location === site.offset);
  const name = nameParts(call?.funcname).at(-1) ?? "";
  if (!call?.args) return undefined;
  const opening = text.span(call.location, 2);
  const first = text.until(opening.end, (word) => word === ",");
  const argument = text.slice(first).trim();
  if (["year", "month", "day", "quarter"].includes(name)) {
    const splices = [{ start: opening.start, end: first.end, text: `extract(${name} FROM ${argument}` }];
    return { splices, why: `PostgreSQL has no ${name}(); it has extract().` };
  }
  if (!["round", "avg", "sum"].includes(name) || call.agg_distinct || argument.endsWith("::numeric")) return undefined;
  const cast = as(call.args[0], "ColumnRef") ? `${argument}::numeric` : `(${argument})::numeric`;
  return { splices: [{ ...first, text: cast }], why: `${name}() needs a numeric value.`, guessed: name !== "round" };
}

/** `customer_id = 'Alder'`: the name is in the table that the key refers to. */
export function mendKeyAsName(site: Site): Rewrite | undefined {
  for (const block of site.blocks) {
    const test = block.own("A_Expr").find(({ rexpr }) => as(rexpr, "A_Const")?.location === site.offset);
    const [reference, bound] = [as(test?.lexpr, "ColumnRef"), block.column(test?.lexpr)];
    if (!reference || !bound) continue;
    const table = referredBy(bound) ?? bound.table;
    const label = labelOf(table);
    if (!label || !isKey(bound.table, bound.column)) return undefined;
    const text = `${quoteName(block.sources.find((source) => source.table === table)?.alias ?? table.name)}.${quoteName(label.name)}`;
    return {
      splices: [{ ...spanOf(site.text, reference), text }],
      why: `${bound.column.name} is a key; names are in ${text}.`,
      guessed: true,
    };
  }
  return undefined;
}

/** `'PAID'`, where the enum has `paid`. */
export function mendLabel(site: Site): Rewrite | undefined {
  const filter = site.blocks.flatMap(filtersOf).find(({ literal }) => literal.location === site.offset);
  const [label, ...others] = filter?.column.labels?.filter((real) => fold(real) === fold(filter.value)) ?? [];
  if (!filter || label === undefined || others.length > 0) return undefined;
  return {
    splices: [{ ...site.text.span(site.offset), text: quoteText(label) }],
    why: `${quoteText(filter.value)} is no label of ${filter.column.type}; ${quoteText(label)} is.`,
  };
}
