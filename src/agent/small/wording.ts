import { foundNothing } from "../../analysis/checks/checks.js";
import { centsToldAsUnits, inWholeUnits, unsupportedAmounts } from "../../language/money.js";
import { stem, wordsOf } from "../../schema/words.js";
import type { Success } from "../attempt.js";
import { alwaysSection } from "../prompts.js";
import type { Finding, Task } from "../task.js";

/** More than this is better read as a table. */
const MOST = { rows: 3, listed: 5, characters: 400 };

const SYSTEM = "Answer the question in one short sentence, using only the result. Copy its values exactly.";
const EXAMPLES = [
  { role: "user", text: "Result:\ncount: 14\nQuestion: How many vans are parked?" },
  { role: "assistant", text: "14 vans are parked." },
  { role: "user", text: "Result:\nname: Quay Road, depth: 7.50\nQuestion: Which well is the deepest?" },
  { role: "assistant", text: "The deepest well is Quay Road, with a depth of 7.50." },
] as const;

/** Has the model put a small result into words. If they stray from the result, it is stated plainly instead. */
export async function word(task: Task, success: Success): Promise<Pick<Finding, "answer" | "warnings">> {
  const { model, question, context, wording } = task;
  const { rows, withheld, doubts } = success;
  const listing = rows.cells
    .map((row) => row.map((cell, at) => `${rows.columns[at]}: ${spoken(success, cell, at)}`).join(", "))
    .join("\n");
  const small = rows.cells.length <= MOST.rows && listing.length <= MOST.characters && !rows.truncated;
  if (rows.cells.length === 0) return { answer: "The query found no rows.", warnings: [] };
  // The answer is replayed to the model in later turns, so it must not hold what is withheld.
  const found = `The query found ${rows.truncated ? "more than " : ""}${rows.cells.length} ${rows.cells.length === 1 ? "row" : "rows"}`;
  if (withheld.includes(true)) return { answer: `${found}.`, warnings: [] };
  const list = shortList(success);
  const plainly = small && rows.cells.length === 1 ? listing : list === undefined ? `${found}.` : `${found}: ${list}.`;
  if (!small || !wording || (foundNothing(rows) && doubts.length > 0)) return { answer: plainly, warnings: [] };

  const reply = await model.reply({
    system: SYSTEM + alwaysSection(context.notes),
    examples: [...EXAMPLES],
    messages: [{ role: "user", text: `Result:\n${listing}\nQuestion: ${question}` }],
    stop: ["\n"],
    maxTokens: 80,
    signal: context.gateway.bounds.signal,
  });
  const text = reply.text.trim();
  const loose = (value: string): string => value.toLowerCase().replaceAll(",", "").trim();
  // Each row must be there: by one of its values, or for a number by its whole part.
  const mentions = (cell: string | null): boolean =>
    !!cell && loose(text).includes(loose(cell).replace(/(?<=^-?\d+)\.\d+$/, ""));
  const faithful = [rows, inWholeUnits(success).rows].some(({ cells }) => cells.every((row) => row.some(mentions)));
  const invented = unsupportedAmounts(text, {
    texts: [question, listing],
    results: success.cents?.includes(true) ? [success] : [],
  });
  const inCents = centsToldAsUnits(text, question, [success]);
  // A small model respells names.
  const given = new Set(wordsOf(`${question} ${listing}`).map(stem));
  const respelt = wordsOf(text.match(/(?<= )\p{Lu}\p{L}+/gu)?.join(" ") ?? "").some((word) => !given.has(stem(word)));
  const isSound = !reply.cutOff && faithful && !respelt && invented.length === 0 && !inCents;
  return { answer: isSound ? text : plainly, warnings: inCents ? [inCents] : [] };
}

/** "Tern (12), Auk (15)", for a result that is short enough to be told so. */
function shortList(success: Success): string | undefined {
  const { truncated, columns, cells } = success.rows;
  if (truncated || columns.length > 2 || cells.length > MOST.listed) return undefined;
  const list = cells
    .map((row) => row.map((cell, at) => spoken(success, cell, at)))
    .map(([first, ...rest]) => (rest.length > 0 ? `${first} (${rest[0]})` : first))
    .join(", ");
  return list.length <= MOST.characters ? list : undefined;
}

function spoken({ rows }: Success, cell: string | null, column: number): string {
  return cell !== null && rows.kinds[column] === "boolean" ? String(cell === "t") : (cell ?? "NULL");
}
