import { withoutLiterals } from "../../sql/literals.js";
import { type Block, describeTuning } from "./describe.js";
import type { Tuning } from "./tuning.js";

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
