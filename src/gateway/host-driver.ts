import { abortable } from "../abort.js";
import { UsageError } from "../errors.js";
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

export function hostDriver(query: QueryFn): HostDriver {
  async function run(sql: string): Promise<Rows> {
    let result: Awaited<ReturnType<QueryFn>>;
    try {
      result = await query(sql);
    } catch (cause) {
      throw statementFailure(cause);
    }
    if (!Array.isArray(result?.columns) || !Array.isArray(result.rows) || !result.rows.every(isKeyed)) {
      throw new UsageError("invalid_source", "A QueryFn must resolve to { columns: string[], rows: object[] }.");
    }
    const { columns, rows } = result;
    const kinds = columns.map((column) => kindOf(rows.map((row) => row[column])));
    const cells = rows.map((row) => columns.map((column, index) => cellOf(row[column], kinds[index])));
    return { columns, kinds, cells, truncated: false };
  }

  return {
    kind: "host",
    async read(sql, { signal }) {
      signal?.throwIfAborted();
      return abortable(run(sql), signal);
    },
    // A write that has started is waited for, so that the report of it is true.
    async write(sql, { signal }) {
      signal?.throwIfAborted();
      return run(sql);
    },
  };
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
  return present.every((value) => value instanceof Date) ? "time" : "json";
}

function cellOf(value: unknown, kind: Kind | undefined): Cell {
  if (value === null || value === undefined) return null;
  if (kind === "json") return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part));
  if (kind === "boolean") return value ? "t" : "f";
  if (value instanceof Date) return value.toJSON();
  return value instanceof Uint8Array ? `\\x${Buffer.from(value).toString("hex")}` : String(value);
}
