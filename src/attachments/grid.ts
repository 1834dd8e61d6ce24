import { UsageError } from "../errors.js";

/** A cell that Excel itself has typed, so that its spelling is not in doubt. */
export interface Typed {
  type: "number" | "time" | "boolean";
  text: string;
}

/** Empty text is an empty cell. */
export type GridCell = string | Typed;

/** A file's cells as they lie, with titles and blank rows. */
export interface Grid {
  file: string;
  rows: GridCell[][];
  /** Whether `1.250` may be a thousand and a quarter, as in a file with semicolons. */
  mayGroupByPoints: boolean;
  /** What was left out or interpreted, for the user. */
  notices: string[];
}

export const MAX_BYTES = 64 * 2 ** 20;
export const MAX_ROWS = 500_000;
export const MAX_COLUMNS = 1000;

export function textOf(cell: GridCell | undefined): string {
  return typeof cell === "object" ? cell.text : (cell ?? "");
}

export function columnLetters(index: number): string {
  return (index >= 26 ? columnLetters(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));
}

/** As a spreadsheet names it: `C7`. Both count from 0. */
export function cellName(row: number, column: number): string {
  return `${columnLetters(column)}${row + 1}`;
}

export function badFile(file: string, why: string, cause?: unknown): UsageError {
  return new UsageError("invalid_attachment", `${file} cannot be attached: ${why}`, { cause });
}

export function tooLarge(file: string, what: string): UsageError {
  const advice = "Split it, or load it into a table with psql's \\copy.";
  return new UsageError("attachment_too_large", `${file} cannot be attached: ${what}. ${advice}`);
}
