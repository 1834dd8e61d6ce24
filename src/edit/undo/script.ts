import { quoteName, quoteText } from "../../sql/quote.js";
import type { Entry } from "../entry.js";
import type { Settings } from "../transaction.js";
import { type Goal, needsOrder, reversal, type Style } from "./statements.js";

/** Leaves the planner only one way to join: row by row, in the order of the list. */
export const IN_ORDER: Settings = { enable_hashjoin: "off", enable_mergejoin: "off", enable_seqscan: "off" };

const OVERWRITES = `(SELECT coalesce(sum(n_tup_upd + n_tup_del), 0) FROM pg_catalog.pg_stat_xact_user_tables t
    JOIN pg_catalog.pg_class c ON c.oid = t.relid WHERE c.relkind = 'r' AND c.relpersistence <> 't')`;

/** The statements that an undo ran, as SQL that does the same in psql, or fails and changes nothing. */
export class Script {
  readonly #statements: string[] = [];
  #overwrites = 0;
  #isOrdered = false;

  constructor(private readonly style: Style) {}

  add(goals: Goal[]): void {
    this.#isOrdered ||= needsOrder(goals);
    this.#statements.push(reversal(goals, this.style).sql);
  }

  settle(): void {
    this.#statements.push("SET CONSTRAINTS ALL IMMEDIATE;\nSET CONSTRAINTS ALL DEFERRED");
  }

  /** Takes the server's count of the updates and deletes that a statement came to. */
  count(overwrites: number): void {
    this.#overwrites += overwrites;
  }

  text({ id, at, role, instruction }: Entry, settings: Settings, warnings: string[]): string {
    const notes = [
      `Takes back edit ${id} of ${at}${role ? `, by ${role}` : ""}:`,
      ...instruction
        .trim()
        .split(/\r?\n/)
        .map((line) => `  ${line}`),
      "Each statement fails, and nothing is changed, unless its rows hold the values that it expects.",
      ...warnings,
    ];
    const all = { standard_conforming_strings: "on", DateStyle: "ISO", ...settings, ...(this.#isOrdered && IN_ORDER) };
    const calls = Object.entries(all).map(
      ([name, value]) =>
        `set_config(${quoteText(name)}, ${quoteText(value)}, true) AS ${quoteName(name.toLowerCase())}`,
    );
    return [
      notes.map((note) => `-- ${note.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, " ")}`).join("\n"),
      "BEGIN ISOLATION LEVEL REPEATABLE READ;\nSET LOCAL client_encoding = 'UTF8';\nSET CONSTRAINTS ALL DEFERRED;",
      `SELECT\n  ${calls.join(",\n  ")},\n  set_config('pgtalk.overwrites', ${OVERWRITES}::text, true) AS overwrites;`,
      ...this.#statements.map((sql) => `${sql};`),
      `-- A cascade or a trigger must not reach rows that came after this script was made.
SET CONSTRAINTS ALL IMMEDIATE;
SELECT ('pgtalk: nothing was undone, as more rows would change than expected: ' || extra)::int AS checked
FROM (SELECT ${OVERWRITES}
  - current_setting('pgtalk.overwrites')::numeric - ${this.#overwrites} AS extra) counted WHERE extra > 0;`,
      "COMMIT;",
    ].join("\n\n");
  }
}
