import type { JoinExpr } from "libpg-query";
import { joinCondition } from "../../schema/describe.js";
import { type Link, otherEnd, type Table } from "../../schema/snapshot.js";
import { quoteName } from "../../sql/quote.js";
import { insertion, type Span, type Splice, type SqlText } from "../../sql/text.js";
import { as, startOf } from "../../sql/tree.js";
import type { Block, FromItem } from "../block.js";
import type { Rewrite } from "../doubt.js";
import type { Query } from "../query.js";
import type { Site } from "./site.js";

/** A chain of links that leads from a source to a table. */
export interface Route {
  start: FromItem;
  links: Link[];
  end: Table;
}

const MOST_HOPS = 3;

/** All the shortest routes from any of the sources to a table that `wanted` accepts. */
export function shortestRoutes(sources: FromItem[], wanted: (table: Table) => boolean): Route[] {
  let routes = sources.flatMap((start): Route[] => (start.table ? [{ start, links: [], end: start.table }] : []));
  const seen = new Set(routes.map((route) => route.end));
  for (let hops = 0; hops < MOST_HOPS && routes.length < 1000; hops++) {
    routes = routes.flatMap(({ start, links, end }) =>
      end.links
        .map((link) => ({ start, links: [...links, link], end: otherEnd(link, end) }))
        .filter((next) => !seen.has(next.end)),
    );
    const found = routes.filter((route) => wanted(route.end));
    if (found.length > 0) return found;
    for (const route of routes) seen.add(route.end);
  }
  return [];
}

/** Each table along a route, with the condition that joins it. The last goes by `alias`. */
export function stepsOf({ start, links }: Route, alias: string): { table: Table; on: string }[] {
  let [table, name] = [start.table as Table, quoteName(start.alias)];
  return links.map((link, index) => {
    const next = otherEnd(link, table);
    const nextName = quoteName(index === links.length - 1 ? alias : next.name);
    const on = link.from === table ? joinCondition(link, name, nextName) : joinCondition(link, nextName, name);
    [table, name] = [next, nextName];
    return { table, on };
  });
}

const AFTER_ON =
  /^(join|inner|left|right|full|cross|natural|,|where|group|having|window|order|limit|offset|fetch|union|intersect|except|;)$/;

/** A join's `ON …`. */
function conditionSpan(text: SqlText, { range }: FromItem): Span | undefined {
  const on = text.tokens.find((token) => token.start > (range?.location ?? Infinity) && /^on$/i.test(token.text));
  return on && text.until(on.start, (word) => AFTER_ON.test(word));
}

/** A source with the keywords that join it, and its `ON …`. */
export function joinSpan(text: SqlText, source: FromItem): Span | undefined {
  const condition = conditionSpan(text, source);
  return condition && { start: joinStart(text, source), end: condition.end };
}

/** Adds a condition to a join's ON, if it has one. */
export function withJoinCondition(text: SqlText, join: JoinExpr | undefined, condition: string): Splice[] | undefined {
  const start = join?.quals && startOf(join.quals);
  const on = start && text.tokens.findLast((token) => token.start < start && /^on$/i.test(token.text));
  if (!on) return undefined;
  const { end } = text.until(on.start, (word) => AFTER_ON.test(word));
  return as(join.quals, "BoolExpr")?.boolop === "OR_EXPR"
    ? [insertion(on.end, " ("), insertion(end, `) AND ${condition}`)]
    : [insertion(end, ` AND ${condition}`)];
}

/** Where the keywords that join a source begin. */
function joinStart(text: SqlText, { range }: FromItem): number {
  const before = text.tokens.filter((token) => token.start < (range?.location ?? 0));
  const last = before.findLastIndex((token) => !/^(join|inner|left|right|full|outer)$/i.test(token.text));
  return before[last + 1]?.start ?? 0;
}

/** Replaces a join's condition with the one that the keys give, through the tables between if need be. */
export function rejoin(text: SqlText, block: Block, join: JoinExpr): Rewrite | undefined {
  const source = block.sources.find((candidate) => candidate.join === join);
  const span = source && join.quals && conditionSpan(text, source);
  if (!source || !span) return undefined;
  const routes = shortestRoutes(
    block.sources.slice(0, block.sources.indexOf(source)),
    (table) => table === source.table,
  );
  const steps = routes[0] ? stepsOf(routes[0], source.alias) : [];
  const last = steps.pop();
  if (!last || steps.some(({ table }) => block.sources.some(({ alias }) => alias === table.name))) return undefined;
  const between = steps.map(({ table, on }) => `JOIN ${table.ref} ON ${on} `).join("");
  return {
    splices: [insertion(joinStart(text, source), between), { ...span, text: `ON ${last.on}` }],
    why: `The keys join ${last.table.ref} on ${last.on}.`,
    // The condition that is replaced may have said more than the key does.
    guessed:
      routes.length > 1 ||
      block.own("ColumnRef", join.quals).length !== 2 ||
      block.own("A_Const", join.quals).length > 0,
  };
}

/** A table that is joined twice under one name. */
export function mendRepeatedTable({ blocks, text }: Site): Rewrite | undefined {
  const again = blocks.flatMap(({ sources }) =>
    sources.filter(({ alias }, at) => sources.findIndex((other) => other.alias === alias) < at),
  )[0];
  const span = again?.join?.quals && joinSpan(text, again);
  return span && { splices: [{ ...span, text: "" }], why: `${again.alias} was joined twice.`, guessed: true };
}

export function joinHolding(block: Block, node: unknown): JoinExpr | undefined {
  return block
    .own("JoinExpr")
    .find((join) =>
      [...block.own("ColumnRef", join.quals), ...block.own("A_Expr", join.quals)].includes(node as never),
    );
}

/** Leaves out a joined table that nothing but its own join refers to. */
export function unjoin(query: Query, block: Block, source: FromItem): Rewrite | undefined {
  // The first table goes with the join that follows it.
  const next = block.sources[0] === source ? block.sources[1] : undefined;
  const { join } = next ?? source;
  const own = block.own("ColumnRef", join?.quals ?? []);
  const isUsed = query.uses.some((use) => use.source === source && !own.includes(use.reference));
  const starred = block.own("A_Star").length > 0;
  const span = join?.quals && joinSpan(query.text, next ?? source);
  if (!span || isUsed || starred || !source.table || block.own("A_Const", join?.quals).length > 0) return undefined;
  const why = `The join with ${source.table.ref} is not needed.`;
  if (!next) return { splices: query.without(span), why };
  // Rows that refer to the next table may be what is counted, or what makes it one that "has" something.
  if (!next.range || source.table.links.some(({ from, to }) => from === source.table && to === next.table))
    return undefined;
  const kept = query.text.until(next.range.location ?? 0, (word) => word === "on");
  return { splices: [{ start: source.range?.location ?? 0, end: span.end, text: query.text.slice(kept) }], why };
}
