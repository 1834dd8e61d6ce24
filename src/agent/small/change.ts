import { numbersIn } from "../../language/question.js";
import { columnOf } from "../../schema/snapshot.js";
import { parse } from "../../sql/parse.js";
import { splitScript } from "../../sql/script.js";
import { as } from "../../sql/tree.js";
import type { Finding, Task } from "../task.js";
import type { ToolResult } from "../tools.js";
import { type NextDraft, nextDrafts } from "./next-drafts.js";
import { draftRequest, sqlIn } from "./prompt.js";

const MOST_DRAFTS = 3;
const CODE_BLOCK = /```.*?(?:```|$)/gs;
/** Syntax, names, and values that do not fit their type. */
const MISWRITTEN = /^(42(?!501)|22P02)/;

/**
 * Has a model without tools write one change. It gets another try only for a statement that is miswritten. One that is
 * refused, or meets no rows, ends the edit: a next likeliest that does meet rows would change the wrong ones.
 */
export async function draftChange(task: Task, write: NonNullable<Task["write"]>): Promise<Finding> {
  // A reply that stopped at its first semicolon would lose the second half of a change, unseen.
  const request = { ...draftRequest(task), stop: ["\n```"] };
  const queue: NextDraft[] = [{ distance: 0, request }];
  let finding: Finding = { answer: "", results: [], warnings: [] };
  for (let drafts = 0; drafts < Math.min(MOST_DRAFTS, task.maxSteps); drafts++) {
    const next = queue.sort((a, b) => a.distance - b.distance).shift();
    if (!next) break;
    const reply = await task.model.reply(next.request);
    const { sql, words } = partsOf(reply.text);
    finding = { ...finding, answer: words };
    let complaint = "That is no whole INSERT, UPDATE or DELETE.";
    let culprits: string[] = [];
    const misfit = sql && !reply.cutOff && (misfitOf(task.question, sql) ?? (await inventedKey(task, sql)));
    if (misfit) {
      complaint = misfit;
      finding.warnings = [`The model's statement was not used. ${misfit}\n${sql}`];
      // Only a draft that parts from this one before its first column can leave that out.
      if (/^insert/i.test(sql)) culprits = [/^[^(]*\(\w*/.exec(sql)?.[0] ?? sql];
    } else if (sql && reply.cutOff) {
      task.noteLost?.(sql, "The model's reply was cut off.");
    } else if (sql) {
      const results = await writeEach(sql, write);
      // Another draft would be added to what is planned of this one.
      const mayRedraft = results.every(({ sqlstate }) => MISWRITTEN.test(sqlstate ?? ""));
      if (!mayRedraft) return { ...finding, warnings: [] };
      // Its last line, on gaps, is for a model with tools.
      complaint = results[0]?.text.replace(/\n.*$/, "") ?? complaint;
    }
    queue.push(...nextDrafts(next, reply, complaint, culprits));
  }
  return finding;
}

/** The SQL of every code block in a reply, and the words around them. */
function partsOf(reply: string): { sql: string | undefined; words: string } {
  const blocks = reply.match(CODE_BLOCK);
  const sql = (blocks ?? [reply]).flatMap((block) => sqlIn(block) ?? []).join("\n;\n") || undefined;
  return { sql, words: sql && !blocks ? "" : reply.replace(CODE_BLOCK, " ").replace(/\s+/g, " ").trim() };
}

/** Text that is no sound script goes whole, to be refused as one write. */
async function writeEach(sql: string, write: NonNullable<Task["write"]>): Promise<ToolResult[]> {
  const statements = await splitScript(sql).catch(() => [{ text: sql }]);
  const results: ToolResult[] = [];
  for (const { text } of statements) {
    const result = await write(text);
    if (result) results.push(result);
  }
  return results;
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
