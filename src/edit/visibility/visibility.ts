import { candidates, needsLookup } from "../../gateway/functions.js";
import type { Gateway } from "../../gateway/gateway.js";
import { READS_BY_NAME } from "../../gateway/table-list.js";
import { callsIn, operatorsIn } from "../../sql/calls.js";
import { parse } from "../../sql/parse.js";
import { relationsIn } from "../../sql/relations.js";
import { nodesOf } from "../../sql/tree.js";
import { type Operation, writesIn } from "../../sql/writes.js";
import { type Roles, tenantIn } from "../identity.js";
import type { StoredChange, TableName } from "../preview.js";
import { type Access, type IndirectCalls, readAccess, readIndirectCalls, readsAllOf } from "./access.js";
import { type Judged, judgeRows, type Verdict } from "./row-security.js";

/*
 * The store holds an edit's rows as its author saw them, and its text quotes them. One rule says who else may look:
 * whoever could read now, with their own role and settings, every row that it changes and all that its statements
 * read. It is all or nothing, since a trigger copies one table's values into another. The one exception is a log that
 * the caller cannot read: then the rows that triggers insert are only counted.
 */

/** A role, with a digest of its settings. */
export interface Reader {
  role: string | undefined;
  tenant: string | undefined;
  /** A digest of the tables that it could read then. */
  grants?: string | undefined;
}

/** What the store has of a proposal or an edit. */
export interface StoredEdit {
  statements: string[];
  /** The names in them that are those of attached sheets. */
  sheets: string[] | undefined;
  /** Those who have seen all of it: its author, and whoever applied it. */
  readers: Reader[];
  /** The tables whose rows are stored. */
  tables: TableName[];
  changes(): Promise<StoredChange[]>;
  /** Whether `changes` has every row. */
  isWhole: boolean;
  /** Which version of its rows is in the database. */
  liveVersion: "before" | "after";
}

/** How much of an edit the caller may see. */
export interface Clearance {
  /** `rows`: its statements read more than can be judged. `unsure`: so it is with some of its rows. */
  extent: "all" | "rows" | "unsure" | "none";
  isLogHidden: boolean;
}

interface Name {
  schema: string | undefined;
  name: string;
}

const NONE: Clearance = { extent: "none", isLogHidden: false };

/** Judges edits for one caller. It remembers the catalogue, so make one for each request. It only reads. */
export class Visibility {
  readonly #asked = new Map<string, Promise<void>>();
  readonly #known: Access[] = [];
  readonly #covered = new Map<string, Promise<boolean>>();
  #indirectCalls: Promise<IndirectCalls> | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly roles: Roles,
  ) {}

  async of(edit: StoredEdit): Promise<Clearance> {
    const trees = await Promise.all(edit.statements.map(async (sql) => (await parse(sql)).tree));
    await this.#load([...relationsIn(trees), ...edit.tables]);
    const reads = await this.#judgeStatements(trees, edit);
    if (reads === "no") return NONE;
    const { rows, isLogHidden } = await this.#judgeRows(edit);
    if (rows === "no") return NONE;
    // Who could read a table that has been dropped is no longer known, so grants cannot be compared.
    const isClear = edit.tables.every(this.accessTo)
      ? (rows === "yes" && reads === "yes") || (await this.seesAsMuchAs(edit.readers))
      : this.roles.isSuperuser || this.#isAmong(edit.readers);
    return { extent: isClear ? "all" : rows === "yes" ? "rows" : "unsure", isLogHidden };
  }

  /** For what cannot be traced to rows, such as a model's words: the same role and settings, or rights that take in theirs. */
  async seesAsMuchAs(readers: Reader[]): Promise<boolean> {
    if (this.#isAmong(readers)) return true;
    for (const { role = "", grants } of readers) {
      const key = JSON.stringify([role, grants]);
      if (!this.#covered.has(key)) this.#covered.set(key, readsAllOf(this.gateway, role, grants));
      if (await this.#covered.get(key)) return true;
    }
    return false;
  }

  /** The first of these writes that the role has no grant for. */
  async forbidden<T extends Name & { operation: Operation | "merge" }>(writes: T[]): Promise<T | undefined> {
    await this.#load(writes);
    return writes.find((write) => {
      const may = this.accessTo(write)?.may;
      return may && !(write.operation === "merge" ? Object.values(may).includes(true) : may[write.operation]);
    });
  }

  /** For a table of an edit that has been judged. */
  readonly accessTo = ({ schema, name }: Name): Access | undefined =>
    this.#known.find(
      (table) => table.name === name && (schema === undefined ? table.visible : table.schema === schema),
    );

  #isAmong(readers: Reader[]): boolean {
    return readers.some(({ role, tenant }) => role === this.roles.role && tenant === tenantIn(this.gateway));
  }

  async #judgeStatements(
    trees: Parameters<typeof writesIn>[0][],
    { tables: stored, sheets = [] }: StoredEdit,
  ): Promise<Verdict> {
    const targets = trees.flatMap(writesIn).map(({ target }) => target.relname);
    const verdicts = relationsIn(trees).map(({ schema, name }): Verdict => {
      const at = targets.indexOf(name);
      if (at >= 0) targets.splice(at, 1);
      // The author's search path may not be the caller's.
      const changed = stored.find((table) => table.name === name && (schema ?? table.schema) === table.schema);
      const table = this.accessTo((at >= 0 && changed) || { schema, name });
      if (schema === undefined && sheets.includes(name)) return "yes";
      if (!table) return "unsure";
      if (table.reads === "nothing" || this.gateway.bounds.scope.tables?.has(table) === false) return "no";
      if (table.reads === "some columns") return at >= 0 && !table.isView ? "no" : "unsure";
      // Which rows a statement read is not stored, but for those that it changed.
      return table.isView || (table.policy !== null && !(at >= 0 && changed)) ? "unsure" : "yes";
    });
    const verdict = worst(verdicts);
    return verdict === "yes" && (await this.#mayReadUnnamed(trees)) ? "unsure" : verdict;
  }

  /** Whether a function may read what the statements do not name. `row.name`, an operator or a cast may call one. */
  async #mayReadUnnamed(trees: unknown[]): Promise<boolean> {
    const calls = callsIn(trees).filter(needsLookup);
    const functions = await this.gateway.lookUp(calls);
    if (!functions) return true;
    const called = calls.flatMap((call) => candidates(call, functions));
    if (called.some(({ name, shipped }) => !shipped || READS_BY_NAME.test(name) || name.startsWith("pg_"))) return true;
    this.#indirectCalls ??= readIndirectCalls(this.gateway);
    const { operators, hasCasts, hasAutomaticCasts } = await this.#indirectCalls;
    // Which cast the server picks depends on types that the text does not give, so any might be the user's.
    if (hasAutomaticCasts || (hasCasts && nodesOf(trees, "TypeCast").length > 0)) return true;
    return operatorsIn(trees).some((name) => operators.includes(name));
  }

  async #judgeRows(edit: StoredEdit): Promise<{ rows: Verdict; isLogHidden: boolean }> {
    const isOpen = (table: Access | undefined): boolean => table?.reads === "all columns" && table.policy === null;
    if (edit.tables.map(this.accessTo).every(isOpen)) return { rows: "yes", isLogHidden: false };

    const changes = (await edit.changes()).flatMap(({ relation, ...change }) =>
      relation ? { ...change, table: this.accessTo(relation) } : [],
    );
    const readable = changes.filter(
      (change): change is typeof change & Judged => change.table?.reads === "all columns",
    );
    const judged = await judgeRows(this.gateway, readable, edit.liveVersion);
    const verdicts = new Map<unknown, Verdict>(readable.map((change, at) => [change, judged[at] ?? "no"]));
    const verdictOf = (change: (typeof changes)[0]): Verdict => {
      const verdict = verdicts.get(change) ?? (change.table ? "no" : "unsure");
      const isPartial = change.rows.length < change.count && !isOpen(change.table);
      return verdict === "yes" && isPartial ? "unsure" : verdict;
    };
    // Where a trigger acts in the statement's place, its inserts are the edit itself.
    const logs = changes.some((change) => !isLog(change)) ? changes.filter(isLog) : [];
    const others = changes.filter((change) => !logs.includes(change));
    return {
      rows: worst([...others.map(verdictOf), edit.isWhole ? "yes" : "unsure"]),
      isLogHidden: logs.some((change) => verdictOf(change) !== "yes"),
    };
  }

  async #load(tables: Name[]): Promise<void> {
    const names = [...new Set(tables.map(({ name }) => name))];
    const fresh = names.filter((name) => !this.#asked.has(name));
    if (fresh.length > 0) {
      const reading = readAccess(this.gateway, fresh).then((found) => void this.#known.push(...found));
      for (const name of fresh) this.#asked.set(name, reading);
    }
    await Promise.all(names.map((name) => this.#asked.get(name)));
  }
}

/** Rows that a trigger only inserts. An undo leaves them in place. */
export function isLog({ cause, operation }: Pick<StoredChange, "cause" | "operation">): boolean {
  return cause === "trigger" && operation === "insert";
}

function worst(verdicts: Verdict[]): Verdict {
  return verdicts.includes("no") ? "no" : verdicts.includes("unsure") ? "unsure" : "yes";
}
