import { groupBy } from "../../group-by.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import type { Access } from "./accesses.js";
import type { Server, Table } from "./catalogue.js";
import type { Condition, Key } from "./conditions.js";
import { estimate, missingColumns, sizeOf } from "./estimate.js";
import { type Index, type IndexKey, keySql, subsumes } from "./index-shape.js";
import { type Candidate, COST_FLOOR, type Query } from "./pricing.js";
import { hasPlainForm } from "./rewrites.js";
import { distinctValues, type Statistics } from "./statistics.js";

/** A smaller table is read in no time. */
export const FEWEST_PAGES = 10;
/** A filter that keeps more of the rows than this is no quicker through an index. */
export const MOST_KEPT = 0.1;
const MOST_KEYS = 4;
/** Each may have to be built. Past this many for a table, only those that are some query's best are kept. */
const MOST_A_TABLE = 16;
/** A B-tree refuses a value past about 2,700 bytes, which a column of this average may well hold. */
const WIDEST = 250;

interface Shape extends Index {
  /** The part of the table's rows that it holds. */
  fraction?: number;
}

/** The indexes worth trying for a workload. None is one that an existing index stands in for. */
export function candidatesFor(
  server: Server,
  statistics: Statistics,
  queries: Query[],
  isWritten: (query: Query, text: string) => boolean,
): Candidate[] {
  const all = new Map<string, Candidate>();
  const ranks = new Map<Candidate, number>();
  for (const query of queries.filter(({ cost }) => cost >= COST_FLOOR)) {
    for (const access of query.accesses.filter(({ table }) => table.pages >= FEWEST_PAGES)) {
      const { table } = access;
      const asCandidate = ({ fraction = 1, ...index }: Shape): Candidate => {
        const bytes = Math.max(16_384, sizeOf(table, index) * fraction);
        return { ...index, id: all.size, table, bytes, queries: new Set() };
      };
      const cost = (shape: Shape): number => estimate(server, query, [asCandidate(shape)]).cost;
      const shapes = new Shapes(server, statistics, access, (text) => isWritten(query, text))
        .all()
        .map((shape) => covering(shape, access, cost))
        .filter((shape) => !table.indexes.some((existing) => subsumes(existing, shape)))
        .map((shape) => ({ shape, cost: cost(shape) }))
        .sort((a, b) => a.cost - b.cost);
      for (const [rank, { shape }] of shapes.entries()) {
        const name = `${qualifiedName(table)} ${keySql(shape)}`;
        const candidate = all.get(name) ?? asCandidate(shape);
        all.set(name, candidate);
        candidate.queries.add(query);
        ranks.set(candidate, Math.min(rank, ranks.get(candidate) ?? rank));
      }
    }
  }
  const rankOf = (candidate: Candidate): number => (ranks.get(candidate) ?? 0) / candidate.queries.size;
  const kept = [...groupBy(all.values(), ({ table }) => table).values()].flatMap((own) =>
    own.sort((a, b) => rankOf(a) - rankOf(b)).filter((candidate, at) => at < MOST_A_TABLE || rankOf(candidate) === 0),
  );
  // An index may serve a query that it was not thought of for.
  for (const query of queries) {
    for (const candidate of kept)
      if (estimate(server, query, [candidate]).used.length > 0) candidate.queries.add(query);
  }
  return kept;
}

/**
 * With the last few columns that the query reads, if sparing the table's pages would halve its cost once more. This is
 * always judged by estimate: a temporary table has no visibility map, so timing would never show it.
 */
function covering(shape: Shape, access: Access, cost: (shape: Shape) => number): Shape {
  const missing = missingColumns(shape, access);
  if (shape.method !== "btree" || missing.length === 0 || missing.length > 2) return shape;
  if (missing.some(({ category, width }) => !/[BDNTE]/.test(category) || width > 16)) return shape;
  const wider = { ...shape, include: missing.map(({ name }) => quoteName(name)) };
  return cost(shape) > 2 * cost(wider) + COST_FLOOR ? wider : shape;
}

/** The indexes that suit one access. */
class Shapes {
  readonly #table: Table;

  constructor(
    private readonly server: Server,
    private readonly statistics: Statistics,
    private readonly access: Access,
    /** Whether a condition or a key is the user's own, and does not hold a stand-in. */
    private readonly isWritten: (text: string) => boolean,
  ) {
    this.#table = access.table;
  }

  all(): Shape[] {
    const { conditions, joins } = this.access;
    const usable = this.#usable(conditions);
    const arms = conditions.flatMap(({ arms = [] }) => {
      const each = arms.map((arm) => [...this.#btrees(this.#usable(arm), false), ...this.#others(arm)]);
      return each.every((shapes) => shapes.length > 0) ? each.flatMap((shapes) => shapes.slice(0, 2)) : [];
    });
    const joined = joins.flatMap(({ keys }) => {
      const own = this.#usable(keys);
      const filters = usable.filter(({ selectivity }) => selectivity <= 0.3).sort(byKind);
      return own.length === 0
        ? []
        : [...own.map((key) => [key]), own, [...own, ...filters]].map((list) => btree(list.map(keyFor)));
    });
    const partial = conditions
      .filter((one) => this.#isPredicate(one))
      .flatMap((predicate) => {
        const rest = this.#btrees(
          usable.filter((other) => other !== predicate),
          true,
          predicate.selectivity,
        );
        const shapes =
          rest.length > 0 || predicate.selectivity > MOST_KEPT ? rest.slice(0, 2) : [btree([keyFor(predicate)])];
        return shapes.map((shape) => ({ ...shape, where: predicate.text, fraction: predicate.selectivity }));
      });
    const shapes = [...this.#btrees(usable, true), ...joined, ...partial, ...this.#others(conditions), ...arms];
    return [...new Map(shapes.map((shape) => [keySql(shape), shape])).values()];
  }

  /** The fullest come first. `kept` is the part of the rows that a predicate has left. */
  #btrees(conditions: Condition[], mayOrder: boolean, kept = 1): Shape[] {
    const fixed = conditions.filter(({ kind }) => kind === "equal");
    const lookups = conditions.filter(({ kind }) => kind === "equal" || kind === "list");
    const ranges = conditions.filter((one) => !lookups.includes(one));
    const lists = [
      [...lookups, ...ranges.slice(0, 1)],
      [...lookups, ...ranges],
      lookups,
      // Which key leads is all the same to this query, and may decide whether another can share the index.
      ...fixed.slice(1, 3).map((first) => [first, ...lookups.filter((other) => other !== first)]),
      ...conditions.map((one) => [one]),
    ].map((list) => list.slice(0, MOST_KEYS));
    const isNarrow = (list: Condition[]): boolean =>
      list.length > 0 && list.reduce((part, one) => part * one.selectivity, kept) <= MOST_KEPT;

    const { order } = this.access;
    const sorted =
      mayOrder && order && order.fraction <= MOST_KEPT * 5 && order.keys.every(({ key }) => this.#suitsBtree(key));
    // An index is read backwards as easily.
    const turned = !!order?.keys.every(({ descending, nullsFirst }) => descending && nullsFirst);
    const keys = sorted
      ? order.keys.map(({ text, descending, nullsFirst }) => ({
          text,
          descending: descending !== turned,
          nullsFirst: nullsFirst !== turned,
        }))
      : [];
    const ordered = sorted
      ? [fixed.slice(0, MOST_KEYS - 1), fixed.slice(0, 1)].map((list) => [...list.map(keyFor), ...keys])
      : [];
    return [...ordered, ...lists.filter(isNarrow).map((list) => list.map(keyFor))].map(btree);
  }

  /** What a B-tree can search by, the most selective first. */
  #usable(conditions: Condition[]): Condition[] {
    return conditions
      .filter(({ kind, selectivity }) => /^(equal|list|range|prefix)$/.test(kind) && selectivity <= 0.6)
      .filter((one) => one.key && this.#suitsBtree(one.key) && this.#isSearchable(one))
      .sort((a, b) => a.selectivity - b.selectivity);
  }

  /** Undefined for an expression that is not immutable, or that holds a stand-in. */
  #typeOf(key: Key): string | undefined {
    return key.column || this.isWritten(key.text) ? this.statistics.typeOf(key) : undefined;
  }

  #suitsBtree(key: Key): boolean {
    const type = this.#typeOf(key);
    return (
      !!type &&
      !/^(json|xml|xid|cid|box|point|circle|polygon|path|lseg|line)$/.test(type) &&
      (key.column?.width ?? 0) <= WIDEST
    );
  }

  /** Under row security, a condition reaches an index only if its functions are leakproof. */
  #isSearchable(condition: Condition): boolean {
    const { kind, key } = condition;
    if (!key?.column) return !this.#table.hasRowSecurity && !hasPlainForm(this.#table, condition);
    const leaks =
      !/^(equal|list|range)$/.test(kind) || key.column.type === "numeric" || /[EA]/.test(key.column.category);
    return !(this.#table.hasRowSecurity && leaks);
  }

  /** A state that few rows are in, such as `status = 'pending'` or `sent_at IS NULL`. An id or a name is none. */
  #isPredicate({ kind, key, constant, text, selectivity, bounds }: Condition): boolean {
    if (!key?.column || !constant || selectivity > 2 * MOST_KEPT || !this.isWritten(text)) return false;
    if (bounds.length === 0) return true;
    const isLiteral = /^'(?:[^']|'')*'::[^(]+$/.test(bounds[0]?.value ?? "");
    const isState = /[SE]/.test(key.column.category) && distinctValues(key, this.#table) <= 10;
    return (
      isLiteral &&
      isState &&
      selectivity <= MOST_KEPT &&
      (kind === "equal" || kind === "list" || bounds[0]?.operator === "<>")
    );
  }

  #others(conditions: Condition[]): Shape[] {
    return conditions.flatMap((condition): Shape | Shape[] => {
      const { kind, key, bounds, selectivity } = condition;
      const type = key && this.#typeOf(key);
      if (!key || !type || selectivity > MOST_KEPT || !this.#isSearchable(condition)) return [];
      const using = (method: string, operatorClass?: string): Shape => ({
        method,
        keys: [{ text: key.text, operatorClass }],
        include: [],
      });
      const { operator = "", value = "" } = bounds[0] ?? {};
      const trigrams = this.server.extensions.pg_trgm;
      if (kind === "pattern" && trigrams && /^(text|character varying)$/.test(type) && /[\p{L}\d]{3}.*'/u.test(value)) {
        return using("gin", `${trigrams === "public" ? "" : `${quoteName(trigrams)}.`}gin_trgm_ops`);
      }
      if (kind === "equal" && (key.column?.width ?? 0) > WIDEST && key.column?.category === "S") return using("hash");
      if (kind !== "contains") return [];
      if (type === "jsonb")
        return operator === "<@" ? [] : using("gin", operator.startsWith("?") ? undefined : "jsonb_path_ops");
      if (type.endsWith("[]") || type === "tsvector" || (type === "hstore" && operator !== "<@")) return using("gin");
      return /^(int[48]|num|ts|tstz|date)(multi)?range$/.test(type) ? using("gist") : [];
    });
  }
}

function byKind(a: Condition, b: Condition): number {
  return Number(a.kind !== "equal") - Number(b.kind !== "equal");
}

function keyFor({ key, kind }: Condition): IndexKey {
  const family = key?.column?.type === "character" ? "bpchar" : "text";
  return { text: key?.text ?? "", operatorClass: kind === "prefix" ? `${family}_pattern_ops` : undefined };
}

function btree(keys: IndexKey[]): Shape {
  const distinct = keys.filter((key, at) => keys.findIndex(({ text }) => text === key.text) === at);
  return { method: "btree", keys: distinct.slice(0, MOST_KEYS + 1), include: [] };
}
