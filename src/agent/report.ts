import { SqlExecutionError } from "../errors.js";
import type { Cell, Rows } from "../gateway/rows.js";
import type { Privacy } from "../privacy/privacy.js";
import type { Attempt, Failure, Success } from "./attempt.js";

// Everything that a model reads of a statement's outcome is worded here, so that privacy is applied in one place.

const MOST_ROWS = 100;
const LONGEST_CELL = 1000;

/** `room` is in characters. */
export async function reportAttempt(attempt: Attempt, privacy: Privacy, room: number): Promise<string> {
  const repairs = attempt.repairs.map((repair) => repair.why).join(" ");
  const preface = repairs ? [`The query needed mending. ${repairs} This ran in its place:\n${attempt.sql}\n`] : [];
  if (!attempt.ok) return [...preface, await reportError(attempt.sql, attempt.error, privacy)].join("\n");
  return [...preface, reportRows(attempt, room), ...attempt.doubts.map((doubt) => `Check: ${doubt}`)].join("\n");
}

export async function reportError(sql: string, error: Failure["error"], privacy: Privacy): Promise<string> {
  const hidden = await privacy.hidesError(sql, error);
  if (!(error instanceof SqlExecutionError)) {
    const why = hidden ? "The statement tried to change data." : error.message;
    return `Refused by pgtalk's safety rules, and not run. ${why}`;
  }
  const heading = `PostgreSQL error${error.sqlstate ? ` ${error.sqlstate}` : ""}`;
  if (hidden) return `${heading}. Its message is withheld, as it may quote private data.`;
  const lines = [`${heading}: ${error.message}`, error.detail, error.hint && `Hint: ${error.hint}`];
  return lines.flatMap((line) => line?.slice(0, LONGEST_CELL) ?? []).join("\n");
}

export function reportRows({ rows, withheld }: Pick<Success, "rows" | "withheld">, room: number): string {
  const hidden = rows.columns.filter((_, index) => withheld[index]);
  const lines = [rows.columns.join(" | ")];
  let left = room;
  for (const row of hidden.length === rows.columns.length ? [] : rows.cells.slice(0, MOST_ROWS)) {
    const line = row.map((cell, index) => (withheld[index] ? "[withheld]" : cellText(cell, rows, index))).join(" | ");
    left -= line.length + 1;
    if (left < 0 && lines.length > 1) break;
    lines.push(line.length > room ? `${line.slice(0, room)}… [cut]` : line);
  }

  const [shown, total] = [lines.length - 1, rows.cells.length];
  const count = `${total} ${total === 1 ? "row" : "rows"}`;
  lines.push(rows.truncated ? `(The result was cut short at ${count}; more exist.)` : `(${count})`);
  if (shown > 0 && shown < total) lines.push(`You are shown the first ${shown}. The user sees all ${total}.`);
  if (hidden.length > 0 && total > 0) {
    lines.push(
      `The values of ${hidden.join(", ")} are private, and withheld from you. The user sees them; do not guess them.`,
    );
  }
  return lines.join("\n");
}

/** Text that could be taken for NULL, a separator or a new row is quoted. */
function cellText(cell: Cell, { kinds }: Rows, index: number): string {
  if (cell === null) return "NULL";
  if (kinds[index] === "boolean") return String(cell === "t");
  const text = cell.length > LONGEST_CELL ? `${cell.slice(0, LONGEST_CELL)}… [cut; ${cell.length} characters]` : cell;
  return /^(NULL|\[withheld\]|)$|^\s|\s$|[|\p{Cc}]/u.test(text) ? JSON.stringify(text) : text;
}
