import type { Doubt } from "../analysis/doubt.js";
import type { Privacy } from "../analysis/privacy.js";
import { SqlExecutionError } from "../errors.js";
import type { Cell, Kind } from "../gateway/rows.js";
import type { Attempt, Failure, Success } from "./attempt.js";

// Everything that a model reads of a statement's outcome is worded here, so that privacy is applied in one place.

/** How a result reaches people. */
export interface Delivery {
  /** How many characters the model may be given. */
  room: number;
  /** Whether the user is shown the rows apart from the model, as in a chat and not over MCP. */
  userSeesRows: boolean;
}

const MOST_ROWS = 100;
/** A cell may always be this long, and longer in a small result. */
const CELL = 1000;
/** What can be said of an error whose message cannot. */
const CAUSES: Record<string, string> = {
  "21000": "a subquery gave more than one row",
  "22001": "a value is too long for its column",
  "22003": "a number is out of range",
  "22007": "a value is no valid date or time",
  "22012": "division by zero",
  "22P02": "a value does not fit the type that it is cast to",
  "23502": "a required value is missing",
  "23503": "a foreign key is violated",
  "23505": "a unique value is taken",
  "23514": "a check constraint is violated",
  "23P01": "an exclusion constraint is violated",
  "42501": "permission denied",
  "42703": "no such column",
  "428C9": "a generated column can only be set to DEFAULT",
  "42P10": "ON CONFLICT names no unique key, or a column reference is invalid",
  "55P03": "a lock was not granted in time",
};

export async function reportAttempt(attempt: Attempt, privacy: Privacy, delivery: Delivery): Promise<string> {
  const repairs = attempt.repairs.map((repair) => repair.why).join(" ");
  const preface = repairs ? [`The query needed mending. ${repairs} This ran in its place:\n${attempt.sql}\n`] : [];
  if (!attempt.ok) return [...preface, await reportError(attempt.sql, attempt.error, privacy)].join("\n");
  return [
    ...preface,
    reportRows(attempt, delivery),
    ...attempt.doubts.map((doubt) => reportDoubt(doubt, attempt)),
  ].join("\n");
}

function reportDoubt({ text, suggestions = [] }: Doubt, { query }: Success): string {
  const [first] = suggestions;
  // A guess may leave out a condition that the model had its reasons for.
  return `Check: ${text}${first && !first.guessed && query ? `\nSuggested: ${query.text.spliced(...first.splices)}` : ""}`;
}

export async function reportError(sql: string, error: Failure["error"], privacy: Privacy): Promise<string> {
  const hidden = await privacy.hidesError(sql, error);
  if (!(error instanceof SqlExecutionError)) {
    return `Refused by pgtalk's safety rules. ${hidden ? "The statement tried to change data." : error.message}`;
  }
  const heading = `PostgreSQL error${error.sqlstate ? ` ${error.sqlstate}` : ""}`;
  const cause = CAUSES[error.sqlstate ?? ""];
  if (hidden) {
    return `${heading}${cause ? `: ${cause}` : ""}${namesIn(error)}. Its message is withheld, as it may quote private data.`;
  }
  const lines = [`${heading}: ${error.message}`, error.detail, error.hint && `Hint: ${error.hint}`];
  return lines.flatMap((line) => (line ? cut(line, CELL) : [])).join("\n");
}

/** The column or the constraint that an error is about. Not if a function raised it, which may put anything there. */
function namesIn({ cause }: SqlExecutionError): string {
  const report = Object(cause) as Record<string, unknown>;
  const fields = report.where ? [] : ["table", "column", "constraint"].filter((field) => report[field]);
  return fields.length > 0 ? ` (${fields.map((field) => `${field} ${report[field]}`).join(", ")})` : "";
}

export function reportRows({ rows, withheld }: Pick<Success, "rows" | "withheld">, delivery: Delivery): string {
  const { room, userSeesRows } = delivery;
  const hidden = rows.columns.filter((_, index) => withheld[index]);
  const offered =
    hidden.length === rows.columns.length ? [] : rows.cells.slice(0, userSeesRows ? MOST_ROWS : undefined);
  const longest = Math.max(CELL, Math.floor(room / 2 / (offered.length * rows.columns.length)));
  // The indentation of a plan is its structure.
  const isPlan = String(rows.columns) === "QUERY PLAN";
  const cellAt = (cell: Cell, index: number): string =>
    withheld[index] ? "[withheld]" : isPlan ? String(cell) : cellText(cell, rows.kinds[index], longest);

  const lines = [rows.columns.join(" | ")];
  let left = room;
  for (const row of offered) {
    const line = row.map(cellAt).join(" | ");
    left -= line.length + 1;
    if (left < 0 && lines.length > 1) break;
    lines.push(cut(line, room));
  }

  const [shown, total] = [lines.length - 1, rows.cells.length];
  const count = `${total} ${total === 1 ? "row" : "rows"}`;
  lines.push(rows.truncated ? `(The result was cut short at ${count}; more exist.)` : `(${count})`);
  if (shown > 0 && shown < total) {
    const rest = userSeesRows ? `The user sees all ${total}.` : "For the rest, select less or use OFFSET.";
    lines.push(`You are shown the first ${shown}. ${rest}`);
  }
  if (hidden.length > 0 && total > 0) {
    const where = userSeesRows ? "The user sees them" : "The user can get them by running the query";
    lines.push(`The values of ${hidden.join(", ")} are private, and withheld from you. ${where}; do not guess them.`);
  }
  return lines.join("\n");
}

/** Text that could be taken for NULL, a separator or a new row is quoted. */
function cellText(cell: Cell, kind: Kind | undefined, longest: number): string {
  if (cell === null) return "NULL";
  if (kind === "boolean") return String(cell === "t");
  const text = cut(cell, longest);
  return /^(NULL|\[withheld\]|)$|^[\s"]|\s$|[|\p{Cc}]/u.test(text) ? JSON.stringify(text) : text;
}

/** Half a surrogate pair would make a provider refuse the whole request. */
function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}… [cut; ${text.length} characters]` : text;
}
