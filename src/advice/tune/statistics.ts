import type { Sandbox } from "../../gateway/sandbox.js";
import { qualifiedName } from "../../sql/quote.js";
import { withoutStrings } from "../plan/expression.js";
import { nodesIn, sum } from "../plan/nodes.js";
import { planOf, unlessRefused } from "../plan/planner.js";
import type { Access } from "./accesses.js";
import type { Table } from "./catalogue.js";
import { type Condition, columnsNamed, type Key, withArms } from "./conditions.js";

const SAMPLE_PAGES = 200;
const SAMPLE_MS = 2000;
/** What the planner assumes of a column that it knows nothing of. */
const UNKNOWN_DISTINCT = 200;

/** A table, or a few pages from all over it. */
export function sampleOf(table: Table): { from: string; fraction: number } {
  const fraction = Math.min(1, SAMPLE_PAGES / table.pages);
  return { from: `${qualifiedName(table)} TABLESAMPLE SYSTEM (${100 * fraction}) REPEATABLE (1)`, fraction };
}

export function distinctValues({ columns }: Key, { rows }: Table): number {
  const counts = columns.map(({ distinct }) =>
    distinct ? Math.abs(distinct) * (distinct < 0 ? rows : 1) : UNKNOWN_DISTINCT,
  );
  return Math.max(1, ...counts);
}

/** Asks the server what an index could do for each condition. Every question is asked once. */
export class Statistics {
  /** The tables that have changed since their last ANALYZE, and of which the planner has proved to be wrong. */
  readonly misjudged = new Set<Table>();
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #types = new Map<Key, string | undefined>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly volatile: Set<string>,
  ) {}

  /** Fills in the selectivity of each condition, and the type of each key. */
  async assess(access: Access): Promise<void> {
    const { table, conditions, joins, order } = access;
    for (const { key } of order?.keys ?? []) await this.#learnType(table, key);
    for (const condition of [...withArms(conditions), ...joins.flatMap(({ keys }) => keys)]) {
      if (!condition.key) continue;
      await this.#learnType(table, condition.key);
      if (this.isVolatile(condition)) [condition.kind, condition.constant] = ["other", false];
      const { planned, actual } = (await this.#selectivity(table, condition)) ?? {};
      const whole = actual ?? guess(table, condition, condition.key);
      if (planned && actual && !table.hasRowSecurity) condition.correction = actual / planned;
      // What has pruned partitions says less of the rows in those that are left.
      const partitionKey = columnsNamed(
        table,
        table.parts.map((part) => part.partitionKey ?? ""),
      );
      const prunes = condition.key.columns.some((column) => partitionKey.includes(column));
      condition.selectivity = Math.min(1, Math.max(whole * (prunes ? table.rows / access.rows : 1), 1 / access.rows));
    }
  }

  /** Undefined for an expression that cannot be indexed. */
  typeOf(key: Key): string | undefined {
    return key.column?.type ?? this.#types.get(key);
  }

  /** Such as `id = random() * 100`, which is worked out anew for each row. */
  isVolatile({ text }: Condition): boolean {
    return calledIn(text).some((name) => this.volatile.has(name));
  }

  async #learnType(table: Table, key: Key): Promise<void> {
    if (key.column) return;
    const from = `FROM ${qualifiedName(table)} WHERE (${key.text})`;
    const type = await this.#once(from, async () => {
      // The planner sees a contradiction only in what is immutable, which is just what CREATE INDEX takes.
      const settings = { constraint_exclusion: "on" };
      const { root } = await planOf(this.sandbox, `SELECT ${from} IS NULL AND (${key.text}) IS NOT NULL`, { settings });
      if (nodesIn(root).some((node) => node["Relation Name"])) return undefined;
      const sql = `SELECT pg_catalog.pg_typeof((SELECT ${key.text} FROM ${qualifiedName(table)} LIMIT 0))::text`;
      return (await this.sandbox.read(sql))[0]?.[0] ?? undefined;
    });
    this.#types.set(key, type);
  }

  async #selectivity(
    table: Table,
    { text, constant, key, kind }: Condition,
  ): Promise<{ planned: number; actual: number } | undefined> {
    if (!constant || !key || !this.typeOf(key)) return undefined;
    return this.#once(`${qualifiedName(table)} ${text}`, async () => {
      const rowsWhere = async (where: string): Promise<number> =>
        (await planOf(this.sandbox, `SELECT FROM ${qualifiedName(table)} WHERE ${where}`)).root["Plan Rows"];
      const planned = (await rowsWhere(text)) / Math.max(1, await rowsWhere("true"));
      // It has no statistics for an expression, and only guesses at a pattern.
      const isKnown = !!key.column?.distinct && kind !== "pattern" && kind !== "contains";
      // The count of changes may have been lost, or not have arrived yet.
      const hasChanged =
        sum(table.parts.map(({ changed }) => changed)) > 0.1 * table.rows ||
        table.pages > 1.1 * sum(table.parts.map(({ countedPages }) => countedPages));
      if (isKnown && !hasChanged) return { planned, actual: planned };

      const sql = `SELECT pg_catalog.json_build_array(count(*), count(*) FILTER (WHERE ${text})) FROM ${sampleOf(table).from}`;
      const counts = (await unlessRefused(this.sandbox.read(sql, SAMPLE_MS)))?.[0]?.[0];
      const [seen = 0, passed = 0] = JSON.parse(counts ?? "[]") as number[];
      if (seen === 0) return { planned, actual: planned };
      // Under row security the sample has only the role's own rows, so what all of them pass is the policy.
      const isPolicy = table.hasRowSecurity && passed === seen;
      const sampled = Math.max(passed, 0.5) / Math.max(seen, isPolicy ? table.rows * sampleOf(table).fraction : 0);
      if (!isKnown) return { planned, actual: passed === 0 ? Math.min(planned, sampled) : sampled };
      // Rows that lie together are easily missed by a sample of pages, but seldom met many times too often.
      const isWrong =
        (sampled > 10 * planned && sampled > 0.02 && passed >= 100) ||
        (Math.abs(sampled - planned) > 0.1 && Math.max(sampled / planned, planned / sampled) > 5);
      if (isWrong) this.misjudged.add(table);
      return { planned, actual: isWrong ? sampled : planned };
    });
  }

  #once<T>(question: string, ask: () => Promise<T>): Promise<T | undefined> {
    if (!this.#answers.has(question)) this.#answers.set(question, unlessRefused(ask()));
    return this.#answers.get(question) as Promise<T | undefined>;
  }
}

export function calledIn(text: string): string[] {
  return withoutStrings(text).match(/\w+(?=\()/g) ?? [];
}

/** The planner's own rules, for a value that is not known. */
function guess(table: Table, { kind, bounds }: Condition, key: Key): number {
  if (kind === "equal") return 1 / distinctValues(key, table);
  if (kind === "list") return 10 / distinctValues(key, table);
  if (kind === "range") return bounds.length > 1 ? 0.005 : 1 / 3;
  return kind === "other" ? 1 : 0.01;
}
