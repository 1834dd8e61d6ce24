import type { FuncCall } from "libpg-query";
import { keyOf } from "../../schema/naming.js";
import type { Table } from "../../schema/snapshot.js";
import { nameOf } from "../../sql/expressions.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import type { Block } from "../block.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import { type Field, JoinGraph, type Relation } from "../join-graph.js";
import type { Query } from "../query.js";

type Unfixed = ReturnType<JoinGraph["unfixed"]>[number];

/**
 * A sum, an average or a count of keys that a join inflates. A row is counted once only if, together with the group
 * that it falls in, it fixes one row of every other table: by that table's keys or, failing those, in its data.
 */
export async function repeatedRows(context: CheckContext, query: Query): Promise<Doubt[]> {
  const doubts: Doubt[] = [];
  for (const block of query.blocks) {
    const calls = block.own("FuncCall").filter((call) => /^(sum|avg|count)$/.test(nameOf(call)));
    const graph = calls.length > 0 ? new JoinGraph(block) : undefined;
    const probed = new Map<string, Promise<boolean>>();
    for (const call of graph && graph.relations.length > 1 ? calls : []) {
      const value = graph && aggregated(graph, block, call);
      if (!graph || !value) continue;
      const given = graph.reads([call.args, call.agg_filter]).map(({ relation }) => relation);
      const repeater = await firstRepeater(graph, given, (each) => repeats(context, each, probed));
      if (repeater) doubts.push(doubt(LIKELY, describe(call, value, repeater)));
    }
  }
  return doubts;
}

/** The field whose repeats would change the figure. */
function aggregated(graph: JoinGraph, block: Block, call: FuncCall): Field | undefined {
  if (call.agg_distinct || call.over || block.own("SubLink", call.args ?? []).length > 0) return undefined;
  // The conditions of a CASE only pick rows.
  const tested = graph.reads(block.own("CaseWhen", call.args ?? []).map(({ expr }) => expr));
  const read = graph.reads(call.args);
  const value = read.find(
    (field) => read.filter((each) => each === field).length > tested.filter((each) => each === field).length,
  );
  if (!value || nameOf(call) !== "count") return value;
  // A count of anything but a key, or of the key of what is grouped by, is meant to count the joined rows.
  const { table } = value.relation.source;
  const isGrouped = graph.reads(block.groupKeys).some(({ relation }) => relation === value.relation);
  return table && keyOf(table) === value.attribute.column && !isGrouped ? value : undefined;
}

async function firstRepeater(
  graph: JoinGraph,
  given: Relation[],
  mayRepeat: (candidate: Unfixed) => Promise<boolean>,
): Promise<Unfixed | undefined> {
  // Those with a fixed column are joined to the given ones directly.
  const candidates = graph.unfixed(given).sort((a, b) => b.columns.length - a.columns.length);
  for (const candidate of candidates) {
    if (!(await mayRepeat(candidate))) return firstRepeater(graph, [...given, candidate.relation], mayRepeat);
  }
  return candidates[0];
}

/** Whether the table has several rows with the same values in these columns. */
function repeats(
  context: CheckContext,
  { relation, table, columns }: Unfixed,
  probed: Map<string, Promise<boolean>>,
): Promise<boolean> {
  const names = columns.map(quoteName);
  const where = ["true", ...relation.filters, ...names.map((name) => `${name} IS NOT NULL`)].join(" AND ");
  const sql = `
    SELECT json_build_object('probe', json_build_array(coalesce(max(n), 0), coalesce(sum(n), 0)))::text FROM (
      SELECT count(*) AS n FROM (SELECT ${names} FROM ${qualifiedName(table)} WHERE ${where} LIMIT ${PROBE.rows}) s
      GROUP BY (${names})) groups`;
  const probe = async (): Promise<boolean> => {
    const [most = 0, read = Infinity] = (await context.gateway.hint<number[]>(sql, "probe", PROBE.timeoutMs)) ?? [];
    return most > 1 || (read >= PROBE.rows && hasKeys(table));
  };
  return probed.get(sql) ?? (probed.set(sql, probe()).get(sql) as Promise<boolean>);
}

/** Of a table with no keys and no links, too little is known to raise a doubt without its data. */
function hasKeys(table: Table): boolean {
  return table.uniques.length + table.links.length > 0;
}

function describe(call: FuncCall, { relation, attribute }: Field, { table, relation: { inside } }: Unfixed): string {
  const name = nameOf(call);
  const repeated = relation.source.table?.ref ?? relation.source.alias;
  const place = inside ? ` inside ${inside.range?.relname ?? (inside.alias || "a subquery")}` : "";
  const remedy =
    name === "count" ? "Count DISTINCT values." : `Aggregate before joining, or test for ${table.ref} with EXISTS.`;
  return `The join with ${table.ref}${place} repeats each row of ${repeated}, so ${name}(${attribute.name}) may count it more than once. ${remedy}`;
}
