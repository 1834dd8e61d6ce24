import type { Node } from "libpg-query";
import { SqlSafetyError } from "../errors.js";
import type { Admitted } from "../gateway/gateway.js";
import { callsIn } from "../sql/calls.js";
import { quoteName } from "../sql/quote.js";
import { as, nodesOf } from "../sql/tree.js";
import { assignments, insertedValues, writesIn } from "../sql/writes.js";
import type { Catalogue, Column, Relation } from "./capture/catalogue.js";
import { targetsOf } from "./capture/targets.js";
import type { Digests, Group, Volatile } from "./fingerprint.js";
import { CLOCK_SOURCE, escaped, ROLE_SOURCE } from "./traces.js";

// Two runs of a plan never agree in everything: a sequence or a clock moves on. This tells that from a conflict, column
// by column. Mostly it shows by running the plan twice. A clock that ticks in seconds or days has to be read off the SQL.

const CLOCK = /^(now|(clock|statement|transaction)_timestamp|timeofday|today|tomorrow|yesterday)$/i;
const COARSE_TIME = /^(date|time(stamp)?\([0-2]\))/;
const TIME = /^(date|time|interval|tstzrange|tsrange)/;

/** How a statement fills a column: plainly from a clock or by chance, perhaps so, by its default, or from stored values. */
type Filling = "clock" | "maybe" | "default" | "stored";

/** Whether chance may decide which rows a statement meets. */
export function usesRandomness({ tree }: Admitted): boolean {
  return nodesOf(tree, "RangeTableSample").length > 0 || callsIn(tree).some(({ name }) => name === "random");
}

export function picksByChance(): SqlSafetyError {
  const message =
    "The statement meets other rows each time, so no preview would hold. Select them first, and name them.";
  return new SqlSafetyError("no_preview", message);
}

/** The groups in which two runs met other rows, or rows with other values. */
export function metOtherRows(one: Digests, other: Digests): [name: string, group: Group][] {
  return [...new Map([...one.groups, ...other.groups])].filter(([name]) => {
    const [a, b] = [one.groups.get(name), other.groups.get(name)];
    return a?.count !== b?.count || a?.met !== b?.met;
  });
}

/** Learns, from runs of one plan, which of its values are made anew each time. */
export class Volatility {
  readonly volatile: Volatile = new Map();

  static async of(statements: Admitted[], catalogue: Catalogue): Promise<Volatility> {
    const fillings = new Map<string, Filling[]>();
    for (const statement of statements) {
      for (const write of writesIn(statement.tree)) {
        const { fromClause, sourceRelation, selectStmt } = write.node;
        const inputs = [
          fromClause,
          sourceRelation,
          as(selectStmt, "SelectStmt")?.fromClause,
          nodesOf(statement.tree, "CommonTableExpr"),
        ];
        const hasVaryingInput = varies(statement, inputs);
        for (const { table, column } of await targetsOf(write, catalogue)) {
          const home = catalogue.home(table.oid) as Relation;
          const sets = [
            ...assignments(write),
            ...insertedValues(
              write,
              home.columns.map(({ name }) => name),
            ),
          ];
          for (const { column: name, value } of sets) {
            const readsOwnRow = write.operation === "update" && !fromClause;
            const filling = fillingBy(statement, value ?? selectStmt, !!value, readsOwnRow);
            const key = `${home.oid} ${column(name)}`;
            fillings.set(key, [
              ...new Set([...(fillings.get(key) ?? []), filling === "stored" && hasVaryingInput ? "maybe" : filling]),
            ]);
          }
        }
      }
    }
    return new Volatility(statements, catalogue, fillings);
  }

  private constructor(
    private readonly statements: Admitted[],
    private readonly catalogue: Catalogue,
    private readonly fillings: Map<string, Filling[]>,
  ) {}

  /** False if a second run could only do the same, as plain updates and deletes with no trigger do. */
  mayVary({ groups }: Digests): boolean {
    const isPlain = (statement: Admitted): boolean =>
      !varies(statement, statement.tree) &&
      !usesRandomness(statement) &&
      nodesOf(statement.tree, "RangeVar").length === 0;
    const hasDefaults = [...groups.values()].some(
      ({ operation, cause }) => operation === "insert" || cause === "trigger",
    );
    return hasDefaults || this.catalogue.triggers.length > 0 || !this.statements.every(isPlain);
  }

  /** Takes the columns that the SQL itself shows to be filled by a clock or by chance. */
  read(run: Digests): void {
    const groups = [...run.groups].filter(([, { table, operation }]) => table && operation !== "delete");
    let isCoarse = false;
    for (const [name, group] of groups) {
      const seen = this.volatile.get(name);
      for (const [at, column] of group.table?.columns.entries() ?? []) {
        if (seen === true || seen?.has(column.name)) continue;
        const isClock = this.#isClock(group, at);
        isCoarse ||=
          isClock && group.operation === "update" && (group.columns.has(at) || COARSE_TIME.test(column.type));
        if (isClock || this.#isTrace(group, at)) this.#excuse(name, group, at);
      }
    }
    // A log that keeps whole rows as documents holds those stamps too.
    for (const [name, group] of isCoarse ? groups : []) {
      const isDocument = (at: number): boolean =>
        /^(jsonb?|(\S+\.)?hstore)$/.test(group.table?.columns[at]?.type ?? "");
      if (group.cause !== "trigger" || group.operation !== "insert") continue;
      for (const at of [...group.columns.keys()].filter(isDocument)) this.#excuse(name, group, at);
    }
  }

  /**
   * Compares runs in two transactions. A difference may also be another writer's doing, so it gives false if there is
   * one that only `compareTwins` can settle.
   */
  compare(one: Digests, other: Digests): boolean {
    if (metOtherRows(one, other).some(([name]) => this.volatile.get(name) !== true)) return false;
    let isSettled = true;
    for (const [name, group, at] of differingColumns(one, other)) {
      const isCopied = group.assigned.has(at) && this.#fillingsOf(group, at).every((filling) => filling === "stored");
      if (!isCopied || TIME.test(group.table?.columns[at]?.type ?? "")) this.#excuse(name, group, at);
      else isSettled = false;
    }
    return isSettled;
  }

  /** Compares runs on one snapshot, where nothing but a sequence, chance or the wall clock can make a difference. */
  compareTwins(one: Digests, other: Digests): void {
    for (const [name, { cause }] of metOtherRows(one, other)) {
      if (cause !== "trigger") throw picksByChance();
      this.volatile.set(name, true);
    }
    for (const [name, group, at] of differingColumns(one, other)) this.#excuse(name, group, at);
  }

  /** The volatile columns of each table that a run wrote to. */
  columnsIn({ groups }: Digests): Map<Relation, string[]> {
    const columns = new Map<Relation, string[]>();
    for (const [name, { table, columns: written }] of groups) {
      const excused = this.volatile.get(name);
      if (!table || !excused) continue;
      const own = table.columns.filter(
        (column, at) => written.has(at) && (excused === true || excused.has(column.name)),
      );
      columns.set(table, [...new Set([...(columns.get(table) ?? []), ...own.map((column) => column.name)])]);
    }
    return columns;
  }

  warnings(run: Digests): string[] {
    const names = [...this.columnsIn(run)]
      .flatMap(([{ label }, columns]) => columns.map((name) => `${label}.${quoteName(name)}`))
      .sort();
    const picked = new Set(
      [...run.groups].flatMap(([name, { label }]) => (this.volatile.get(name) === true ? label : [])),
    );
    return [
      ...(names.length > 0 ? [`Made anew when applied, and so not as shown: ${names.join(", ")}.`] : []),
      ...[...picked].map(
        (table) => `A trigger picks rows of ${table} by chance, so it may change others than those shown.`,
      ),
    ];
  }

  #isClock(group: Group, at: number): boolean {
    const table = group.table as Relation;
    const column = table.columns[at] as Column;
    const clock = new RegExp(CLOCK_SOURCE, "i");
    const hasClockDefault = clock.test(column.default ?? "");
    const setsIt = assignmentOf(column, CLOCK_SOURCE);
    if (group.assigned.has(at)) {
      const fillings = this.#fillingsOf(group, at);
      const isClock = (filling: Filling): boolean => filling === "clock" || (filling === "default" && hasClockDefault);
      return (
        (fillings.length > 0 && fillings.every(isClock)) || table.triggers.some(({ source }) => setsIt.test(source))
      );
    }
    const isNew = group.operation === "insert";
    const isStamp = isNew && group.cause === "trigger" && COARSE_TIME.test(column.type);
    return (
      (isNew && hasClockDefault) ||
      this.catalogue.triggers.some(({ source }) => (isStamp ? clock : setsIt).test(source))
    );
  }

  #isTrace({ table, operation, assigned, traces }: Group, at: number): boolean {
    if (assigned.has(at)) return false;
    const column = table?.columns[at] as Column;
    const sources = [column.default ?? "", ...this.catalogue.triggers.map(({ source }) => source)];
    const patterns = (traces.get(at) ?? []).map(({ source }) => source);
    // Such a column does not change for the role that last wrote the row, and does for any other.
    if (operation === "update") patterns.push(assignmentOf(column, ROLE_SOURCE));
    return patterns.some((pattern) => sources.some((source) => pattern.test(source)));
  }

  #fillingsOf({ table }: Group, at: number): Filling[] {
    return this.fillings.get(`${table?.oid} ${table?.columns[at]?.name}`) ?? [];
  }

  #excuse(name: string, { table }: Group, at: number): void {
    const excused = this.volatile.get(name) ?? new Set();
    if (excused !== true) this.volatile.set(name, excused.add(table?.columns[at]?.name ?? ""));
  }
}

/** Finds `column = … source` in a trigger's text, unless that is a comparison or takes a stored value. */
function assignmentOf({ name }: Column, source: string): RegExp {
  const condition = String.raw`\b(?:if|elsif|when|where|on|and|or|not)\b[\s(]*(?:\w+\.)?"?`;
  const between = String.raw`(?:(?!\b(?:where|select|case|then|and|or)\b)[^;=])*`;
  return new RegExp(String.raw`\b(?<!${condition})${escaped(name)}"?\s*:?=${between}${source}`, "i");
}

function differingColumns(one: Digests, other: Digests): [name: string, group: Group, position: number][] {
  return [...other.groups].flatMap(([name, group]) => {
    const earlier = one.groups.get(name)?.columns ?? new Map<number, number>();
    const positions = [...new Set([...earlier.keys(), ...group.columns.keys()])];
    return positions
      .filter((at) => earlier.get(at) !== group.columns.get(at))
      .map((at): [string, Group, number] => [name, group, at]);
  });
}

/** A clock beside a subquery or another table's column may only pick among stored values, which must then hold. */
function fillingBy(statement: Admitted, value: Node | undefined, isOwn: boolean, readsOwnRow: boolean): Filling {
  if (as(value, "SetToDefault")) return "default";
  if (!varies(statement, value)) return "stored";
  const readsOthers = nodesOf(value, "SubLink").length > 0 || (!readsOwnRow && nodesOf(value, "ColumnRef").length > 0);
  const isClock = readsClock(value) || callsIn(value).some(({ name }) => name === "random");
  return isOwn && isClock && !readsOthers ? "clock" : "maybe";
}

function readsClock(part: unknown): boolean {
  return (
    nodesOf(part, "SQLValueFunction").some(({ op = "" }) => /DATE|TIME/.test(op)) ||
    nodesOf(part, "TypeCast").some(({ arg }) => CLOCK.test(as(arg, "A_Const")?.sval?.sval ?? "")) ||
    callsIn(part).some(({ name }) => CLOCK.test(name))
  );
}

function varies({ functions = [] }: Admitted, part: unknown): boolean {
  const unknown = new Set(functions.filter((entry) => entry.volatile || !entry.shipped).map(({ name }) => name));
  return (
    readsClock(part) ||
    nodesOf(part, "SetToDefault").length > 0 ||
    nodesOf(part, "A_Const").some(({ sval }) => CLOCK.test(sval?.sval ?? "")) ||
    callsIn(part).some(({ name }) => unknown.has(name) || /^age$|txid|xact_id/.test(name))
  );
}
