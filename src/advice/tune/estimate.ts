import { quoteName } from "../../sql/quote.js";
import { sum } from "../plan/nodes.js";
import type { Access } from "./accesses.js";
import type { Server, Table } from "./catalogue.js";
import { type Condition, columnsNamed } from "./conditions.js";
import { classOf, type Index, type IndexKey, sortsAs } from "./index-shape.js";
import { type Candidate, COST_FLOOR, type Pricer, type Query, type Quote, remembering } from "./pricing.js";

// The planner cannot be asked about an index that does not exist. So this follows its cost model (costsize.c) for the
// three things that an index does: find rows, serve the inner side of a join, and give the first rows of an order.

const PER_ROW = 0.0175;
const PER_ENTRY = 0.0075;
const DESCENT = 0.45;
const PAGE_BYTES = 8192;

export function estimator(server: Server): Pricer {
  return { floor: COST_FLOOR, quote: remembering(async (query, indexes) => estimate(server, query, indexes)) };
}

export function estimate(server: Server, query: Query, indexes: Candidate[]): Quote {
  const used = new Set<Candidate>();
  const probed = new Set<unknown>();
  let cost = query.cost;
  for (const access of query.accesses.toSorted((a, b) => b.spent - a.spent)) {
    const best = (available: Index[]): Way | undefined =>
      waysOf(server, access, available)
        .filter(({ join }) => !probed.has(join))
        .sort((a, b) => b.saving - a.saving)[0];
    const own = indexes.filter(({ table }) => table === access.table);
    const way = own.length > 0 ? best([...access.table.indexes, ...own]) : undefined;
    // What this model credits to the indexes that are there is its own error, and no gain.
    const saving = (way?.saving ?? 0) - Math.max(0, best(access.table.indexes)?.saving ?? 0);
    if (!way || saving <= 0) continue;
    cost -= saving;
    // One side of a join has to drive it.
    if (way.join) probed.add(way.join);
    for (const index of own) if (way.indexes.includes(index)) used.add(index);
  }
  return { cost: Math.max(cost, DESCENT), used: [...used] };
}

interface Way {
  indexes: Index[];
  saving: number;
  join?: unknown;
}

function waysOf(server: Server, access: Access, indexes: Index[]): Way[] {
  const { conditions, spent, runs, joins, order } = access;
  const ways = indexes.flatMap((index): Way[] => {
    const cost = (given: Condition[], times: number, fraction?: number): number =>
      lookUp(server, access, index, given, times, fraction);
    const isFixed = ({ text }: IndexKey): boolean =>
      conditions.some(({ kind, key }) => kind === "equal" && key?.text === text);
    const free = index.keys.slice(
      Math.max(
        0,
        index.keys.findIndex((key) => !isFixed(key)),
      ),
    );
    const inOrder = order && index.method === "btree" && !free[0]?.operatorClass && sortsAs(free, order.keys);
    return [
      { indexes: [index], saving: spent - cost(conditions, runs) },
      ...joins.map(({ step, keys, probes }) => ({
        indexes: [index],
        saving: spent + step.own - cost([...keys, ...conditions], probes),
        join: step,
      })),
      ...(inOrder ? [{ indexes: [index], saving: spent + order.wasted - cost(conditions, runs, order.fraction) }] : []),
    ];
  });
  for (const { arms } of conditions) {
    const cheapest = (arms ?? []).map(
      (arm) =>
        indexes
          .map((index) => ({ index, cost: lookUp(server, access, index, arm, runs) }))
          .sort((a, b) => a.cost - b.cost)[0],
    );
    const cost = sum(cheapest.map((one) => one?.cost ?? Infinity));
    if (arms) ways.push({ indexes: cheapest.flatMap((one) => one?.index ?? []), saving: spent - cost });
  }
  return ways.filter(({ saving }) => Number.isFinite(saving));
}

/** The cost of `times` scans of an index. With `fraction`, each stops after that part of its rows. */
function lookUp(
  server: Server,
  access: Access,
  index: Index,
  conditions: Condition[],
  times: number,
  fraction?: number,
): number {
  const predicate = conditions.find(({ text }) => text === index.where);
  const matches = index.keys.map((key) => conditions.find((one) => one !== predicate && serves(index, key, one)));
  if (index.where ? !predicate : !matches[0] && fraction === undefined) return Infinity;

  // The keys up to the first gap or range bound what is read of the index. The rest still spare visits to the table.
  const open = matches.findIndex((match) => match?.kind !== "equal" && match?.kind !== "list");
  const rowsOf = (met: (Condition | undefined)[]): number =>
    Math.max(
      1,
      met.reduce((rows, one) => rows * (one?.selectivity ?? 1), access.rows * (fraction ?? 1)),
    ) * times;
  const entries = rowsOf([predicate, ...(open < 0 ? matches : matches.slice(0, open + 1))]);
  const rows = rowsOf([predicate, ...matches]);

  const { table, pages } = access;
  const { randomPageCost: random, seqPageCost: sequential } = server;
  const touched = (count: number, of: number): number => Math.min(of, (2 * of * count) / (2 * of + count));
  const fetched = touched(rows, pages);
  // A bitmap scan reads in order, so the more pages it needs the less each costs.
  const perPage =
    times > 1 || fraction !== undefined ? random : random - (random - sequential) * Math.sqrt(fetched / pages);
  const together = touched(times, pages) * random + Math.min(pages, (rows / access.rows) * pages) * sequential;
  // Rows come in the order of the first key that is not fixed.
  const leading = index.keys[fraction === undefined ? 0 : Math.max(0, open)];
  const column = index.method === "btree" ? table.columns.find(({ name }) => isNamed(leading?.text, name)) : undefined;
  const correlation = (column?.correlation ?? 0) * (index.keys.length > 1 ? 0.75 : 1);
  const heap = Math.min(fetched * perPage, fetched * perPage + correlation ** 2 * (together - fetched * perPage));
  const indexPages = (sizeOf(table, index) * (access.rows / table.rows)) / PAGE_BYTES;
  const leaves = touched(
    times * access.parts + (entries / access.rows) * indexPages,
    Math.max(indexPages, access.parts),
  );
  const visible = covers(index, access) ? sum(table.parts.map((part) => part.visiblePages)) / table.pages : 0;
  return (
    times * access.parts * DESCENT +
    leaves * random +
    entries * PER_ENTRY +
    rows * PER_ROW +
    heap * (1 - Math.min(1, visible))
  );
}

function serves({ method }: Index, key: IndexKey, { kind, key: wanted, bounds }: Condition): boolean {
  if (wanted?.text !== key.text) return false;
  const operatorClass = classOf(key);
  if (operatorClass.endsWith("_trgm_ops")) return kind === "pattern" || kind === "prefix";
  if (method === "gin" || method === "gist") {
    return kind === "contains" && !(operatorClass === "jsonb_path_ops" && bounds[0]?.operator.startsWith("?"));
  }
  if (kind === "equal" || kind === "list") return method === "btree" || method === "hash";
  return operatorClass.endsWith("_pattern_ops") ? kind === "prefix" : kind === "range" && method !== "hash";
}

function isNamed(text: string | undefined, name: string): boolean {
  return text === quoteName(name) || text === `"${name}"`;
}

export function missingColumns(index: Index, { columns }: Access): Access["columns"] {
  const held = [...index.keys.map(({ text }) => text), ...index.include];
  return columns.filter(({ name }) => !held.some((text) => isNamed(text, name)));
}

function covers(index: Index, access: Access): boolean {
  return index.method === "btree" && missingColumns(index, access).length === 0;
}

/** Roughly, in bytes, and before any predicate. */
export function sizeOf(table: Table, { method, keys, include }: Index): number {
  const columns = columnsNamed(table, [...keys.map(({ text }) => text), ...include]);
  const width = sum(columns.map((column) => column.width));
  if (method !== "btree") return table.rows * (method === "hash" ? 30 : Math.max(8, width / 2));
  const entry = (12 + 8 * Math.ceil(width / 8)) / 0.9;
  // Rows with one key share an entry, and take six bytes each.
  const distinct = columns.reduce(
    (count, { distinct }) => count * (distinct && distinct > 0 ? distinct : -(distinct ?? -1) * table.rows),
    1,
  );
  return (
    Math.min(table.rows * entry, include.length > 0 ? Infinity : distinct * entry + table.rows * 6.8) + 2 * PAGE_BYTES
  );
}
