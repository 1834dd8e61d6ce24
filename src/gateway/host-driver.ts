import { abortable } from "../abort.js";
import { EditError, SqlExecutionError, UsageError } from "../errors.js";
import type { HostDriver } from "./driver.js";
import { statementFailure } from "./failure.js";
import type { Cell, JsonValue, Kind, Rows } from "./rows.js";

/**
 * A host's own way to run one statement. If it throws, the model reads the error and tries again.
 * For a write it gives one row, `{ affected_rows: n }`.
 *
 * @example
 * const query: QueryFn = async (sql) => {
 *   const { fields, rows } = await pool.query(sql);
 *   return { columns: fields.map((field) => field.name), rows };
 * };
 */
export type QueryFn = (sql: string) => Promise<{ columns: string[]; rows: Record<string, JsonValue>[] }>;

/** What drivers say when the answer to a statement was lost. */
const UNANSWERED =
  /ECONNRESET|ETIMEDOUT|EPIPE|connection.(terminated|closed|ended|lost)|read timeout|timed out|hang up|fetch failed/i;

export function hostDriver(query: QueryFn): HostDriver {
  const run = async (sql: string): Promise<Rows | undefined> => {
    let result: Awaited<ReturnType<QueryFn>>;
    try {
      result = await query(sql);
    } catch (cause) {
      throw statementFailure(cause);
    }
    if (!Array.isArray(result?.columns) || !Array.isArray(result.rows) || !result.rows.every(isKeyed)) return undefined;
    const { rows } = result;
    const columns = result.columns.length > 0 ? result.columns : Object.keys(rows[0] ?? {});
    const kinds = columns.map((column) => kindOf(rows.map((row) => row[column])));
    const cells = rows.map((row) => columns.map((column, index) => cellOf(row[column], kinds[index])));
    return { columns, kinds, cells, truncated: false };
  };

  return {
    kind: "host",
    async read({ sql }, { signal }) {
      signal?.throwIfAborted();
      const rows = await abortable(run(sql), signal);
      if (rows) return rows;
      throw new UsageError("invalid_source", "A QueryFn must resolve to { columns: string[], rows: object[] }.");
    },
    // A write that has started is waited for, and counts as made whatever the reply, so that the report of it is true.
    async write(sql, { signal }) {
      signal?.throwIfAborted();
      return (await run(sql).catch(asUnknown)) ?? { columns: [], kinds: [], cells: [], truncated: false };
    },
  };
}

/** A write whose answer was lost may have been made, so the model must not be left to send it again. */
function asUnknown(cause: unknown): never {
  if (!(cause instanceof SqlExecutionError)) throw cause;
  const { sqlstate, message } = cause;
  if (!(sqlstate ? /^(08006|08007|57P0[12])/.test(sqlstate) : UNANSWERED.test(message))) throw cause;
  const text = `The QueryFn lost the answer to a write (${message}), so it is not known whether that took effect. Check before you try again.`;
  throw new EditError("outcome_unknown", text, { cause });
}

/** A row that is an array would read as all NULL. */
function isKeyed(row: unknown): boolean {
  return typeof row === "object" && row !== null && !Array.isArray(row);
}

// Hosts often pass their driver's rows straight through, so Dates, bigints and Buffers arrive too.

function kindOf(values: unknown[]): Kind {
  const present = values.filter((value) => value !== null && value !== undefined);
  if (present.every((value) => typeof value === "string" || value instanceof Uint8Array)) return "text";
  if (present.every((value) => typeof value === "number" || typeof value === "bigint")) return "number";
  if (present.every((value) => typeof value === "boolean")) return "boolean";
  return present.every((value) => value instanceof Date || value === Infinity || value === -Infinity) ? "time" : "json";
}

function cellOf(value: unknown, kind: Kind | undefined): Cell {
  if (value === null || value === undefined) return null;
  if (kind === "json") return JSON.stringify(value, asJson);
  if (kind === "boolean") return value ? "t" : "f";
  if (value instanceof Date) return timeText(value);
  return value instanceof Uint8Array ? `\\x${Buffer.from(value).toString("hex")}` : String(value);
}

function asJson(this: Record<string, unknown>, key: string, part: unknown): unknown {
  const given = this[key];
  if (given instanceof Date || given instanceof Uint8Array) return cellOf(given, "text");
  return typeof part === "bigint" || (typeof part === "number" && !Number.isFinite(part)) ? String(part) : part;
}

/**
 * pg reads a date or a timestamp as local time, so only in local time is it the day and the hour that are stored. Other
 * drivers read a date as midnight in UTC. Either way the text names the very instant that was given.
 */
function timeText(date: Date): string {
  const east = -date.getTimezoneOffset();
  if (Number.isNaN(east)) return String(date);
  if (east === 0 || date.getTime() % 86_400_000 === 0) return date.toISOString();
  const shift = Math.ceil(east) * 60_000;
  const offset = new Date(Math.abs(shift)).toISOString().slice(11, 16);
  return new Date(date.getTime() + shift).toISOString().replace("Z", `${east < 0 ? "-" : "+"}${offset}`);
}
