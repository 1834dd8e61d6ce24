import { withoutLiterals } from "../../sql/literals.js";
import type { Plan } from "../plan/explain.js";
import { type Block, describePlan, describeTuning } from "./describe.js";
import type { Tuning } from "./tuning.js";

const MOST_BLOCKS = 150;

/** With `?` for each literal. A plan's conditions hold those of views and policies too. */
export function planForModel(plan: Plan): string {
  return textOf(describePlan(plan).slice(0, MOST_BLOCKS));
}

/** With `?` for each literal, even in the predicate of a partial index. */
export function tuningForModel(tuning: Tuning): string {
  const statements = tuning.statements.map(({ error, ...statement }) => {
    // Planning may call a function, whose error may quote a row.
    const quotes = error?.sqlstate && !/^42(?!601)/.test(error.sqlstate);
    return { ...statement, ...(error && { error: quotes ? { ...error, message: `error ${error.sqlstate}` } : error }) };
  });
  const hidden = tuning.indexes.some(({ sql }) => withoutLiterals(sql) !== sql);
  const hint = hidden ? "\nEach ? stands for a literal of the statement. `pgtalk tune` prints the index in full." : "";
  return textOf(describeTuning({ ...tuning, statements })) + hint;
}

function textOf(blocks: Block[]): string {
  const lineOf = ({ kind, text }: Block): string => {
    if (kind === "heading") return `\n${text}`;
    return kind === "sql" ? (/^ */.exec(text)?.[0] ?? "") + withoutLiterals(text) : text;
  };
  return blocks.map(lineOf).join("\n").trim();
}
