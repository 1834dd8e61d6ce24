import type { FuncCall } from "libpg-query";
import { insertion, isWithin } from "../../sql/text.js";
import { as, nameParts } from "../../sql/tree.js";
import type { Block } from "../block.js";
import type { Rewrite } from "../doubt.js";
import { partsOf, type Site, spanOf } from "./site.js";

/** A column that is neither grouped nor aggregated, or an aggregate in WHERE. */
export function mendGrouping(site: Site): Rewrite | undefined {
  const column = site.find("ColumnRef");
  if (column) {
    const { select, from, where, group } = site.text.clauses(column.block.start);
    const name = site.text.slice(spanOf(site.text, column.node));
    const splice = group
      ? insertion(group.end, `, ${name}`)
      : insertion((where ?? from ?? select).end, ` GROUP BY ${name}`);
    return { splices: [splice], why: `${name} was added to GROUP BY.`, guessed: true };
  }
  const call = site.find("FuncCall");
  if (!call) return undefined;
  return unnested(site, call.block, call.node) ?? outOfWhere(site, call.block, call.node);
}

/** `HAVING count(*) = (SELECT max(count(*)) …)`: other databases let aggregates nest. */
function unnested({ text }: Site, block: Block, inner: FuncCall): Rewrite | undefined {
  const outer = block.own("FuncCall").find((call) => as(call.args?.[0], "FuncCall") === inner);
  const name = nameParts(outer?.funcname).at(-1) ?? "";
  const ranked = block.outer?.select.groupClause ? block.outer : block;
  const { group, having, order } = text.clauses(ranked.start);
  if (!outer || !/^(min|max)$/.test(name) || !group || order) return undefined;
  const figure = text.slice(text.call(inner.location ?? 0));
  const ranking = ` ORDER BY ${figure} ${name === "max" ? "DESC" : "ASC"} LIMIT 1`;
  const splices =
    ranked === block
      ? [{ ...text.call(outer.location ?? 0), text: figure }, insertion((having ?? group).end, ranking)]
      : [{ start: group.end, end: (having ?? group).end, text: ranking }];
  return { splices, why: `${name}(${figure}) became an order and a limit.`, guessed: true };
}

function outOfWhere({ text }: Site, block: Block, call: FuncCall): Rewrite | undefined {
  const { from, where, group, having } = text.clauses(block.start);
  if (!from || !where || !block.own("FuncCall", block.select.whereClause).includes(call)) return undefined;
  const span = text.call(call.location ?? 0);
  const compared = block
    .own("A_Expr")
    .find(({ lexpr, rexpr }) => [lexpr, rexpr].some((side) => as(side, "FuncCall") === call));
  // `age > avg(age)` compares each row with the whole; `count(*) > 2` filters groups.
  if (as(compared?.lexpr, "ColumnRef") || as(compared?.rexpr, "ColumnRef")) {
    const subquery = `(SELECT ${text.slice(span)} ${text.slice(from)})`;
    return { splices: [{ ...span, text: subquery }], why: `${text.slice(span)} became a subquery.`, guessed: true };
  }
  const all = text.conditions(where);
  const moved = all.find((each) => isWithin(each, span.start));
  if (!compared || !moved) return undefined;
  const kept = all.filter((each) => each !== moved).map((each) => text.slice(each));
  const splices = [
    { start: from.end, end: where.end, text: kept.length > 0 ? ` WHERE ${kept.join(" AND ")}` : "" },
    insertion((having ?? group ?? where).end, ` ${having ? "AND" : "HAVING"} ${text.slice(moved)}`),
  ];
  return {
    splices,
    why: `The condition on ${nameParts(call.funcname).at(-1)}() moved to HAVING.`,
    guessed: !group || !!having,
  };
}

/** `HAVING total > 1`, where `total` names an output. */
export function mendOutputName(site: Site): Rewrite | undefined {
  const { block, node } = site.find("ColumnRef") ?? {};
  if (!block || node?.fields?.length !== 1) return undefined;
  const { name } = partsOf(node);
  const target = block.own("ResTarget").find((output) => output.name === name);
  if (!target || block.own("ColumnRef", target).includes(node)) return undefined;
  const expression = site.text.slice(site.text.until(target.location ?? 0, (word) => ["as", name].includes(word)));
  const text = as(target.val, "FuncCall") ? expression : `(${expression})`;
  return {
    splices: [{ ...spanOf(site.text, node), text }],
    why: `Column ${name} does not exist there; it stands for ${text}.`,
  };
}
