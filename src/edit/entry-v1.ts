import { z } from "zod";
import { parse } from "../sql/parse.js";
import { assignments, writesIn } from "../sql/writes.js";
import { parseRecord } from "./capture/rows.js";
import type { Line } from "./entry-line.js";

/** Version 1 has no lines. Its header holds every row whole, as the server prints it. */
export const VERSION_1_BODY = z.object({
  /** Each row as the edit left it. */
  rows: z.array(
    z.object({
      table: z.int(),
      after: z.object({ rel: z.string().regex(/^\d+$/), tid: z.string(), image: z.string() }).nullable(),
    }),
  ),
  /** For each statement, the rows that it changed, as they were before it. */
  steps: z.array(
    z.array(
      z.object({ row: z.int(), before: z.string().nullable(), cause: z.enum(["statement", "cascade", "trigger"]) }),
    ),
  ),
});

type Version1 = z.infer<typeof VERSION_1_BODY> & { statements: string[]; tables: { columns: string[] }[] };

export async function linesOfVersion1({ rows, steps, statements, tables }: Version1): Promise<Line[]> {
  const parsed = await Promise.all(statements.map(parse));
  const named = parsed.map(({ tree }) =>
    writesIn(tree)
      .flatMap(assignments)
      .map(({ column }) => `${column} `),
  );
  const latest = rows.map(({ after }) => after?.image ?? null);
  const lines: Line[] = [];
  for (const [step, moves] of [...steps.entries()].reverse()) {
    for (const { row, before, cause } of moves.toReversed()) {
      const { table = 0, after: place } = rows[row] ?? {};
      const columns = tables[table]?.columns ?? [];
      const isSet = (column: string): boolean =>
        cause === "statement" && !!named[step]?.some((name) => column.startsWith(name));
      const [old = null, after = null] = [before, latest[row]].map((image) => (image ? parseRecord(image) : null));
      const assigned = columns.flatMap((column, at) => (isSet(column) ? at : []));
      lines.push({ row, step, table, cause, assigned, before: old, after, place: place ?? undefined });
      latest[row] = before;
    }
  }
  return lines.reverse();
}
