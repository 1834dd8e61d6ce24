import { jsonRows, type Rows } from "../gateway/rows.js";
import type { Batches } from "./cells.js";

/** `{columns, rows, truncated}`, one row a line. Rows are arrays, so that two columns of one name stay two. */
export async function* toJson(batches: Batches): AsyncGenerator<string> {
  let last: Rows | undefined;
  let count = 0;
  for await (const batch of batches) {
    if (!last) yield `{\n  "columns": ${JSON.stringify(batch.columns)},\n  "rows": [`;
    yield jsonRows(batch)
      .map((row) => `${count++ > 0 ? "," : ""}\n    ${JSON.stringify(row)}`)
      .join("");
    last = batch;
  }
  yield `${count > 0 ? "\n  " : ""}],\n  "truncated": ${last?.truncated ?? false}\n}\n`;
}
