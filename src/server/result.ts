import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { type JsonValue, jsonRows, type Rows } from "../gateway/rows.js";

const SCALARS = ["text", "number", "boolean", "time", "json"] as const;
const KINDS = [...SCALARS, ...SCALARS.map((kind) => `${kind}[]` as const)] as const;

const OUTLINE = {
  columns: z.array(z.string()),
  kinds: z.array(z.enum(KINDS)).describe("How each column's values are to be read."),
  truncated: z.boolean().describe("More rows exist than a limit let through."),
};

const JsonResult = z
  .object({ ...OUTLINE, rows: z.array(z.array(z.unknown() as z.ZodType<JsonValue>)) })
  .describe("A number that would lose a digit is a string.")
  .openapi("JsonResult");

export const TextResult = z
  .object({ ...OUTLINE, cells: z.array(z.array(z.string().nullable())) })
  .describe("With the header `Pgtalk-Values: text`. Each value is as PostgreSQL prints it, and only NULL is null.")
  .openapi("TextResult");

export const Result = z.union([JsonResult, TextResult]).openapi("Result");
export type Result = z.infer<typeof Result>;

/** A reply as a client gets it that sends `Pgtalk-Values: text`, as the pages do. */
export type AsText<T> = T extends Result ? Rows : T extends object ? { [Key in keyof T]: AsText<T[Key]> } : T;

export function resultOf(rows: Rows, c: Context): Result {
  const { columns, kinds, cells, truncated } = rows;
  if (c.req.header("pgtalk-values") === "text") return { columns, kinds, cells, truncated };
  return { columns, kinds, rows: jsonRows(rows), truncated };
}
