import { groupBy } from "../../group-by.js";
import { quoteName } from "../../sql/quote.js";
import { referencesIn } from "../plan/expression.js";
import {
  baseAlias,
  conditionsOf,
  isSubplan,
  JOIN_FIELDS,
  type PlanNode,
  SCAN_FIELDS,
  scansTable,
  sum,
  type Weighed,
} from "../plan/nodes.js";
import { type Column, type Part, rowsOf, scannedBy, type Table } from "./catalogue.js";
import { type Condition, columnsNamed, conditionsOn, type Key, keyOf } from "./conditions.js";
import type { IndexKey } from "./index-shape.js";

/** What a plan wants of one table, in one place. Costs are the planner's. */
export interface Access {
  table: Table;
  alias: string;
  step: Weighed;
  /** Of the partitions that it reads. */
  parts: number;
  rows: number;
  pages: number;
  runs: number;
  spent: number;
  conditions: Condition[];
  joins: Join[];
  order: Order | undefined;
  /** All that it has to read. */
  columns: Column[];
}

/** A join that could look up the table's rows, once for each row of the other side. */
interface Join {
  step: Weighed;
  keys: Condition[];
  other: Weighed;
  probes: number;
}

/** An order of which only the first rows are wanted. */
interface Order {
  keys: (IndexKey & { key: Key })[];
  /** The part of the rows that is wanted. */
  fraction: number;
  /** What it costs to put the others in order too. */
  wasted: number;
}

export function accessesIn(steps: Weighed[], tables: Table[]): Access[] {
  const scans = steps.flatMap((step) => {
    const scanned = scansTable(step.node) && scannedBy(step.node, tables);
    return scanned ? { step, ...scanned } : [];
  });
  const groups = groupBy(scans, ({ step, table }) =>
    table.parts.length > 1 && step.parent?.node["Node Type"].endsWith("Append")
      ? `${steps.indexOf(step.parent)} ${tables.indexOf(table)} ${baseAlias(step.node.Alias)}`
      : step,
  );
  return [...groups.values()].flatMap((group) => {
    const [largest] = group.toSorted((a, b) => b.part.pages - a.part.pages);
    if (!largest) return [];
    const { step, table, part } = largest;
    const alias = step.node.Alias ?? "";
    // Above an Append, columns go by the alias of the partitioned table.
    const asOwn = (text: string): string =>
      referencesIn(text).reduceRight((rest, { alias: other, start, end }) => {
        const isParent =
          group.length > 1 &&
          baseAlias(other) === baseAlias(alias) &&
          !scans.some((scan) => scan.step.node.Alias === other);
        return isParent ? `${rest.slice(0, start)}${quoteName(alias)}.${rest.slice(end)}` : rest;
      }, text);
    const scan: Scan = { step, table, part, alias, asOwn };
    const conditions = conditionsOn(table, alias, conditionsOf(step.node, SCAN_FIELDS));
    const subplans = (one: Weighed): number =>
      sum(one.children.filter(({ node }) => isSubplan(node)).map(({ total }) => total));
    return {
      table,
      alias,
      step,
      parts: group.length,
      rows: sum(group.map((one) => rowsOf(one.part, table))),
      pages: sum(group.map((one) => one.part.pages)),
      runs: step.runs,
      spent: sum(group.map((one) => Math.max(0, one.step.total - subplans(one.step)))),
      conditions,
      joins: joinsOf(scan),
      order: orderOf(scan, conditions),
      columns: columnsOf(scan),
    };
  });
}

interface Scan {
  step: Weighed;
  table: Table;
  part: Part;
  alias: string;
  asOwn(text: string): string;
}

/** Each node above a scan, with the child by which it is reached, up to the edge of its subquery. */
function above(step: Weighed): [parent: Weighed, child: Weighed][] {
  return step.parent && !isSubplan(step.node) ? [[step.parent, step], ...above(step.parent)] : [];
}

const isJoin = (node: PlanNode): boolean => node["Join Type"] !== undefined;
const PASSES_ROWS = /^(Hash|Materialize|Memoize|Result|(Merge )?Append|Subquery Scan)$/;

function joinsOf({ step, table, alias, asOwn }: Scan): Join[] {
  const joins: Join[] = [];
  for (const [parent, child] of above(step)) {
    const { node } = parent;
    const onlyMakesUnique = /^(Aggregate|Unique)$/.test(node["Node Type"]) && !node.Output?.join().includes("(");
    if (!isJoin(node) && !PASSES_ROWS.test(node["Node Type"]) && node["Node Type"] !== "Sort" && !onlyMakesUnique)
      break;
    // The side whose every row is kept cannot be looked up.
    const kept = child.node["Parent Relationship"] === "Outer" ? /^(Left|Anti|Full)/ : /^(Right( Anti)?|Full)$/;
    const other = parent.children.find((side) => side !== child && !isSubplan(side.node));
    if (!isJoin(node) || !other || kept.test(node["Join Type"] ?? "")) continue;
    const keys = conditionsOn(table, alias, conditionsOf(node, JOIN_FIELDS).map(asOwn)).filter(
      ({ kind, constant }) => kind === "equal" && !constant,
    );
    if (keys.length > 0) joins.push({ step: parent, keys, other, probes: other.rows * parent.runs });
  }
  return joins;
}

function orderOf({ step, table, part, alias, asOwn }: Scan, conditions: Condition[]): Order | undefined {
  const path = above(step).map(([parent]) => parent);
  const top = path.findIndex(({ node }) => !isJoin(node) && !PASSES_ROWS.test(node["Node Type"]));
  const { node, parent, rows = 1 } = path[top] ?? {};
  const own = (text: string): Key | undefined => {
    // With one table in all, Output leaves its alias out.
    const bare = table.columns.some(({ name }) => text === name || text === `"${name}"`);
    return keyOf(table, alias, bare ? `${quoteName(alias)}.${text}` : asOwn(text));
  };
  const order = (texts: string[], fraction: number): Order | undefined => {
    const keys = texts.flatMap((text) => {
      const [, expression = "", descending, nulls] = /^(.*?)( DESC)?(?: NULLS (FIRST|LAST))?$/s.exec(text) ?? [];
      const key = own(expression);
      return key
        ? { key, text: key.text, descending: !!descending, nullsFirst: nulls ? nulls === "FIRST" : !!descending }
        : [];
    });
    const wasted = sum(path.slice(0, top + 1).map((one) => one.own));
    return keys.length > 0 && keys.length === texts.length
      ? { keys, fraction: Math.min(1, fraction), wasted }
      : undefined;
  };

  const limit = parent?.node["Node Type"] === "Result" ? parent.parent : parent;
  if (node?.["Sort Key"] && limit?.node["Node Type"] === "Limit") return order(node["Sort Key"], limit.rows / rows);
  if (node?.["Node Type"] === "Limit") {
    // An index gives the order already, but may pass over many rows that are not wanted.
    const index = part.indexes.find(({ name }) => name === step.node["Index Name"]);
    const keys = index?.keys.filter(
      ({ text }) => !conditions.some(({ kind, key }) => kind === "equal" && key?.text === text),
    );
    const texts = keys?.map(
      ({ text, descending, nullsFirst }) =>
        `${text}${descending ? " DESC" : ""} NULLS ${nullsFirst ? "FIRST" : "LAST"}`,
    );
    return order(texts ?? [], rows / (path[top]?.children.at(-1)?.rows || 1));
  }
  const extremes = new Set(
    node?.Strategy === "Plain" ? node.Output?.map((text) => /^(?:min|max)\((.*)\)$/s.exec(text)?.[1]) : [],
  );
  const [only] = extremes;
  const isAlone = !path.slice(0, top).some((one) => isJoin(one.node));
  return only && extremes.size === 1 && isAlone ? order([only], 1 / step.rows) : undefined;
}

function columnsOf({ step, table }: Scan): Column[] {
  const { node, parent } = step;
  // A scan may hand on whole rows because that is cheaper. Then its parent says which columns are needed.
  const isWhole =
    node.Output?.length === table.columns.length &&
    parent &&
    /^(Aggregate|Group)$|Join|Loop/.test(parent.node["Node Type"]);
  const used = isWhole
    ? [...(parent.node.Output ?? []), ...(parent.node["Group Key"] ?? []), ...conditionsOf(parent.node)]
    : (node.Output ?? []);
  return used.some((text) => /\bctid$|\.\*/.test(text))
    ? table.columns
    : columnsNamed(table, [...used, ...conditionsOf(node)]);
}

/** Where a sample has shown the planner wrong about one side of a join, it is wrong about the lookups too. */
export function correctProbes(accesses: Access[]): void {
  for (const join of accesses.flatMap(({ joins }) => joins)) {
    const feeding = accesses.filter(({ step }) => above(step).some(([, child]) => child === join.other));
    const conditions = feeding.flatMap((access) => access.conditions);
    join.probes = Math.max(
      1,
      conditions.reduce((probes, { correction }) => probes * correction, join.probes),
    );
  }
}
