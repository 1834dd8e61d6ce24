import { numbersIn } from "../../language/review/asked.js";
import { columnOf } from "../../schema/snapshot.js";
import { parse } from "../../sql/parse.js";
import { as } from "../../sql/tree.js";
import type { Finding, Task } from "../task.js";
import { type NextDraft, nextDrafts } from "./next-drafts.js";
import { draftRequest, sqlIn } from "./prompt.js";

const MOST_DRAFTS = 3;
/** Syntax, names, and values that do not fit their type. */
const MISWRITTEN = /^(42(?!501)|22P02)/;

/**
 * Has a model without tools write one change. It gets another try only for a statement that is miswritten. One that is
 * refused, or meets no rows, ends the edit: a next likeliest that does meet rows would change the wrong ones.
 */
export async function draftChange(task: Task, write: NonNullable<Task["write"]>): Promise<Finding> {
  const queue: NextDraft[] = [{ distance: 0, request: draftRequest(task) }];
  let warnings: string[] = [];
  for (let drafts = 0; drafts < Math.min(MOST_DRAFTS, task.maxSteps); drafts++) {
    const next = queue.sort((a, b) => a.distance - b.distance).shift();
    if (!next) break;
    const reply = await task.model.reply(next.request);
    const sql = reply.cutOff ? undefined : sqlIn(reply.text);
    const misfit = sql && (misfitOf(task.question, sql) ?? (await inventedKey(task, sql)));
    const result = sql && !misfit ? await write(sql) : undefined;
    if (result && !MISWRITTEN.test(result.sqlstate ?? "")) return { answer: "", results: [], warnings: [] };
    warnings = misfit ? [`The model's statement was not used. ${misfit}\n${sql}`] : warnings;
    // Only a draft that parts from this one before its first column can leave that out.
    const culprits = misfit && /^insert/i.test(sql) ? [/^[^(]*\(\w*/.exec(sql)?.[0] ?? sql] : [];
    queue.push(
      ...nextDrafts(next, reply, result?.text ?? (misfit || "That is no whole INSERT, UPDATE or DELETE."), culprits),
    );
  }
  return { answer: "", results: [], warnings };
}

/** A made-up id would collide with one that the sequence gives later. */
async function inventedKey({ question, context }: Task, sql: string): Promise<string | undefined> {
  const insert = as((await parse(sql).catch(() => undefined))?.tree, "InsertStmt");
  const table = context.snapshot?.find(insert?.relation?.schemaname, insert?.relation?.relname ?? "");
  const key = table && columnOf(table, String(table.primaryKey));
  const at = insert?.cols?.findIndex((column) => as(column, "ResTarget")?.name === key?.name) ?? 0;
  const [row] = as(insert?.selectStmt, "SelectStmt")?.valuesLists ?? [];
  const id = as(as(row, "List")?.items?.[at], "A_Const")?.ival?.ival;
  if (!key?.hasDefault || id === undefined || numbersIn(question).some(({ values }) => values.includes(id)))
    return undefined;
  return `It makes up the ${key.name} ${id}, which the database would give.`;
}

const REMOVES = /\b(delete|remove|drop|erase|purge|clear|discard|wipe|get rid)/i;
const KEEPS = /^\W*(please )?(set|change|update|rename|mark|refund|cancel|raise|increase|lower|reduce|move|make)\b/i;

function misfitOf(instruction: string, sql: string): string | undefined {
  if (/^delete\b/i.test(sql) && KEEPS.test(instruction) && !REMOVES.test(instruction)) {
    return "It deletes rows, which the instruction does not ask for.";
  }
  const written = (sql.match(/\d+(\.\d+)?/g) ?? []).map(Number);
  // "By 10%" may become 1.1 or 0.9, and "two weeks" 14 days.
  const lost = numbersIn(instruction.toLowerCase().replace(/[\d.]+ ?(%|per ?cent)/g, "")).find(
    ({ written: text, values }) => /^\d/.test(text) && !values.some((value) => written.includes(value)),
  );
  return lost && `It leaves out the ${lost.written} of the instruction.`;
}
