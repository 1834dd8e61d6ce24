import { parse as parseArray } from "postgres-array";

/**
 * A value in a result.
 *
 * @example
 * const profile: JsonValue = { plan: "pro", ref: "9007199254740993" };
 */
export type JsonValue = string | number | boolean | null | JsonValue[] | { [key: string]: JsonValue };

type ScalarKind = "text" | "number" | "boolean" | "time" | "json";
/** How a column's text is to be read. `time` is a date or a timestamp. */
export type Kind = ScalarKind | `${ScalarKind}[]`;

/** A value as the server printed it; null is SQL's NULL. */
export type Cell = string | null;

/** A result. Values stay the server's own text all through pgtalk, so that none is ever rounded or shifted. */
export interface Rows {
  columns: string[];
  kinds: Kind[];
  cells: Cell[][];
  /** More rows exist than a limit let through. */
  truncated: boolean;
}

const TYPE_IDS: [Kind, number[]][] = [
  ["number", [20, 21, 23, 26, 700, 701, 1700]],
  ["boolean", [16]],
  ["time", [1082, 1114, 1184]],
  ["json", [114, 3802]],
  ["text[]", [1003, 1009, 1014, 1015, 2951]],
  ["number[]", [1005, 1007, 1016, 1021, 1022, 1231]],
  ["boolean[]", [1000]],
  ["time[]", [1115, 1182, 1185]],
  ["json[]", [199, 3807]],
];
const KINDS = new Map(TYPE_IDS.flatMap(([kind, ids]) => ids.map((id) => [id, kind] as const)));

export function kindOfType(typeId: number): Kind {
  return KINDS.get(typeId) ?? "text";
}

/** The rows as JSON values. A number becomes a JSON number only if it prints back with the very same digits. */
export function jsonRows({ kinds, cells }: Rows): JsonValue[][] {
  return cells.map((row) => row.map((cell, index) => jsonValue(cell, kinds[index] ?? "text")));
}

function jsonValue(cell: Cell, kind: Kind): JsonValue {
  if (cell === null || kind === "text" || kind === "time") return cell;
  if (kind === "number") return survivesAsDouble(cell) ? Number(cell) : cell;
  if (kind === "boolean") return cell === "t";
  if (kind === "json") return parseExactJson(cell);
  // An array that starts at another index than 1, "[0:1]={a,b}", has no JSON form.
  if (cell.startsWith("[")) return cell;
  return parseArray(cell, (element) => jsonValue(element, kind.slice(0, -2) as ScalarKind));
}

const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** A number that would not print back with the same digits becomes a string. */
export function parseExactJson(text: string): JsonValue {
  return JSON.parse(text.replace(JSON_STRING_OR_NUMBER, quoteIfInexact));
}

function quoteIfInexact(token: string): string {
  return token.startsWith('"') || survivesAsDouble(token) ? token : `"${token}"`;
}

function survivesAsDouble(text: string): boolean {
  const value = Number(text);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER && String(value) === text;
}
