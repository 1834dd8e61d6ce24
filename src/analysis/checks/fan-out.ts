import type { FuncCall, Node } from "libpg-query";
import { keyOf } from "../../schema/naming.js";
import type { Table } from "../../schema/snapshot.js";
import { isAggregate, nameOf, withoutCasts } from "../../sql/expressions.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import type { Block } from "../block.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import { type Field, JoinGraph, type Relation } from "../join-graph.js";
import type { Query } from "../query.js";

type Unfixed = ReturnType<JoinGraph["unfixed"]>[number];
/** Runs a probe, each at most once. Undefined if it failed or took too long. */
type Ask = <T>(expression: string) => Promise<T | undefined>;

/**
 * A sum, an average or a count of keys that a join inflates. A row is counted once only if, together with the group
 * that it falls in, it fixes one row of every other table: by that table's keys or, failing those, in its data.
 */
export async function repeatedRows({ gateway }: CheckContext, query: Query): Promise<Doubt[]> {
  const asked = new Map<string, Promise<unknown>>();
  const ask: Ask = <T>(expression: string) => {
    const sql = `SELECT json_build_object('probe', ${expression})::text`;
    if (!asked.has(sql)) asked.set(sql, gateway.hint(sql, "probe", PROBE.timeoutMs));
    return asked.get(sql) as Promise<T | undefined>;
  };
  const doubts: Doubt[] = [];
  for (const [call, block] of totalsIn(query)) {
    const { value, conditions } = partsOf(call);
    const graph = new JoinGraph(block, conditions, call.over ? (call.over.partitionClause ?? []) : block.groupKeys);
    const field = graph.relations.length > 1 && aggregated(graph, block, call, value);
    if (!field) continue;
    const given = [...new Set(graph.reads(value).map(({ relation }) => relation))];
    const known = await firstRepeater(graph, given, ask);
    const repeater = known ?? graph.unproven(given)[0];
    const test = repeater && inflationTest(query, block, call, given);
    const isSeen = test ? await ask<boolean>(test) : undefined;
    if (repeater && (isSeen ?? known)) doubts.push(doubt(LIKELY, describe(call, field, repeater)));
  }
  return doubts;
}

/** The sums, averages and counts that a statement writes, and those that it reads from a view. */
function totalsIn(query: Query): Map<FuncCall, Block> {
  const written = query.blocks.map((block) => ({ block, expression: undefined }));
  const read = query.origins.flatMap(({ computed }) => computed ?? []);
  return new Map(
    [...written, ...read].flatMap(({ block, expression }) =>
      block.own("FuncCall", expression).flatMap((call) => (isTotal(block, call) ? [[call, block] as const] : [])),
    ),
  );
}

function isTotal(block: Block, call: FuncCall): boolean {
  const { agg_distinct, over, args = [] } = call;
  if (agg_distinct || block.own("SubLink", args).length > 0) return false;
  if (!over) return /^(sum|avg|count)$/.test(nameOf(call));
  const isOverGroups = block.select.groupClause || block.own("FuncCall", args).some(isAggregate);
  return /^(sum|avg)$/.test(nameOf(call)) && !isOverGroups && !over.name && !over.refname;
}

/** What is aggregated, and which rows: `sum(CASE WHEN c THEN x END)` is `sum(x) FILTER (WHERE c)`. */
function partsOf({ args = [], agg_filter }: FuncCall): { value: Node | undefined; conditions: (Node | undefined)[] } {
  const choice = as(withoutCasts(args[0]), "CaseExpr");
  const isFilter = choice?.args?.length === 1 && !choice.arg && (!choice.defresult || as(choice.defresult, "A_Const"));
  const arm = isFilter ? as(choice.args?.[0], "CaseWhen") : undefined;
  return { value: arm?.result ?? args[0], conditions: [agg_filter, arm?.expr] };
}

/** The field whose repeats would change the figure. */
function aggregated(graph: JoinGraph, block: Block, call: FuncCall, expression: Node | undefined): Field | undefined {
  // The conditions of a CASE only pick rows.
  const tested = graph.reads(block.own("CaseWhen", expression ?? []).map(({ expr }) => expr));
  const read = graph.reads(expression);
  const value = read.find(
    (field) => read.filter((each) => each === field).length > tested.filter((each) => each === field).length,
  );
  if (!value || nameOf(call) !== "count") return value;
  // A count of anything but a key, or of the key of what is grouped by, is meant to count the joined rows.
  const { table } = value.relation.source;
  const isGrouped = graph.reads(block.groupKeys).some(({ relation }) => relation === value.relation);
  return table && keyOf(table) === value.attribute.column && !isGrouped ? value : undefined;
}

async function firstRepeater(graph: JoinGraph, given: Relation[], ask: Ask): Promise<Relation | undefined> {
  // Those with a fixed column are joined to the given ones directly.
  const candidates = graph.unfixed(given).sort((a, b) => b.columns.length - a.columns.length);
  for (const candidate of candidates) {
    if (!(await repeats(candidate, ask))) return firstRepeater(graph, [...given, candidate.relation], ask);
  }
  return candidates[0]?.relation;
}

/** Whether the table has several rows with the same values in these columns. */
async function repeats({ relation, table, columns }: Unfixed, ask: Ask): Promise<boolean> {
  const names = columns.map(quoteName);
  const where = ["true", ...relation.filters, ...names.map((name) => `${name} IS NOT NULL`)].join(" AND ");
  const sizes = await ask<number[]>(`(
    SELECT json_build_array(coalesce(max(n), 0), coalesce(sum(n), 0)) FROM (
      SELECT count(*) AS n FROM (SELECT ${names} FROM ${qualifiedName(table)} WHERE ${where} LIMIT ${PROBE.rows}) s
      GROUP BY (${names})) groups)`);
  const [most = 0, read = Infinity] = sizes ?? [];
  return most > 1 || (read >= PROBE.rows && hasKeys(table));
}

/** Of a table with no keys and no links, too little is known to raise a doubt without its data. */
function hasKeys(table: Table): boolean {
  return table.uniques.length + table.links.length > 0;
}

/**
 * SQL that tells for certain whether a row goes into a figure twice: the same SELECT, grouped by that row too. There is
 * none for a row that lies inside a subquery or a view, where its key is out of reach.
 */
function inflationTest(query: Query, block: Block, call: FuncCall, given: Relation[]): string | undefined {
  const isAtHand = given.every(({ source, inside }) => !inside && source.table?.kind === "table");
  if (call.over || !isAtHand || !query.blocks.includes(block)) return undefined;
  const { text, top } = query;
  const rows = given.flatMap(({ source: { alias, table } }) =>
    (table?.primaryKey.length ? table.primaryKey : ["tableoid", "ctid"]).map(
      (name) => `${quoteName(alias)}.${quoteName(name)}`,
    ),
  );
  const { select, from, where, group, window } = query.clauses(block);
  const part = (span: typeof from): string => (span ? text.slice(span) : "");
  const keyword = text.tokens.findLast((token) => token.start < (top?.start ?? 0) && /^select$/i.test(token.text));
  const ctes = part({ start: 0, end: keyword?.start ?? 0 });

  const named = text.call(call.location ?? 0);
  const filter = call.agg_filter ? part(text.call(named.end)) : "";
  const total = `${nameOf(call).replace("avg", "sum")}${part(named).replace(/^[^(]*/, "")}${filter}`;
  return `EXISTS (SELECT FROM (${ctes} SELECT ${part(select)} ${part(from)} ${part(where)}
    ${group ? `${part(group)},` : "GROUP BY"} ${rows}
    HAVING ${total} <> ${total.replace("(", "(DISTINCT ")} ${part(window)}) repeated)`;
}

function describe(call: FuncCall, { relation, attribute }: Field, { source, inside }: Relation): string {
  const name = nameOf(call);
  const repeated = relation.source.table?.ref ?? relation.source.alias;
  const repeater = source.table?.ref ?? (source.alias || "a set of values");
  const place = inside ? ` inside ${inside.range?.relname ?? (inside.alias || "a subquery")}` : "";
  const remedy =
    name === "count" ? "Count DISTINCT values." : `Aggregate before joining, or test for ${repeater} with EXISTS.`;
  return `The join with ${repeater}${place} repeats each row of ${repeated}, so ${name}(${attribute.name ?? "…"}) may count it more than once. ${remedy}`;
}
