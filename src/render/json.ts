import { jsonRows, type Rows } from "../gateway/rows.js";

/** `{columns, rows, truncated}`, one row a line. Rows are arrays, so that two columns of one name stay two. */
export function toJson(rows: Rows): string {
  const lines = jsonRows(rows).map((row) => `\n    ${JSON.stringify(row)}`);
  return `{
  "columns": ${JSON.stringify(rows.columns)},
  "rows": [${lines.join(",")}${lines.length > 0 ? "\n  " : ""}],
  "truncated": ${rows.truncated}
}
`;
}
