import type { TransactionStmt } from "libpg-query";
import { PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import { parseAll } from "./parse.js";
import { isOneOf, looseTokens } from "./tokens.js";
import { as } from "./tree.js";

/** One statement of a script. `number` and `line` count from 1, and a BEGIN counts too. */
export interface ScriptStatement {
  text: string;
  number: number;
  line: number;
}

/**
 * The statements of a script, less a BEGIN that opens it and a COMMIT that ends it. Any other transaction control is
 * refused, since the script is to be one transaction.
 */
export async function splitScript(script: string): Promise<ScriptStatement[]> {
  const parsed = await parseAll(script).catch((error: unknown) => {
    throw placedSyntaxError(error, script);
  });
  const bytes = Buffer.from(script);
  let [line, counted] = [1, 0];
  const statements = parsed.map(({ stmt, stmt_location: start = 0, stmt_len: length }, index) => {
    line += lineBreaks(bytes.subarray(counted, start).toString());
    counted = start;
    const text = bytes.subarray(start, length ? start + length : undefined).toString();
    return { text: text.trimEnd(), number: index + 1, line, control: as(stmt, "TransactionStmt") };
  });
  const [first, last] = [statements[0], statements.at(-1)];
  const isOpened = isBegin(first?.control);
  const isClosed = last?.control?.kind === "TRANS_STMT_COMMIT";
  const inner = statements.slice(isOpened ? 1 : 0, isClosed ? -1 : undefined);
  const stray = inner.find(({ control }) => control);
  const refusal = (message: string): SqlSafetyError => new SqlSafetyError("statement_refused", message);
  if (stray) {
    const why = "a script is one transaction, so only a BEGIN at its start and a COMMIT at its end are taken";
    throw placed(refusal(`${stray.text} is refused: ${why}. To try it and apply nothing, use --dry-run.`), stray);
  }
  if (first && isOpened && !isClosed) {
    throw placed(refusal("This BEGIN has no COMMIT, so the script may be cut short. Add one, or remove it."), first);
  }
  if (inner.length === 0) throw new SqlSafetyError("empty_statement", "There is no statement to run.");
  // A statement that stands alone is kept as it was written, with its comments.
  if (statements.length === 1)
    return [{ text: script.trim(), number: 1, line: 1 + lineBreaks(/^\s*/.exec(script)?.[0] ?? "") }];
  return inner.map(({ control: _, ...statement }) => statement);
}

/** "Statement 3, line 12". With the `position` of an error in it, the line is that of the error. */
export function placeOf({ text, number, line }: ScriptStatement, position = 1): string {
  return `Statement ${number}, line ${line + lineBreaks([...text].slice(0, position - 1).join(""))}`;
}

/** Puts the statement's place before the message of an error that it caused. */
export function placed(error: unknown, statement: ScriptStatement): unknown {
  if (!(error instanceof PgtalkError)) return error;
  const position = error instanceof SqlExecutionError ? error.position : undefined;
  error.message = `${placeOf(statement, position)}: ${error.message}`;
  return error;
}

/** The parser gives no statements if one is wrong, so those before it are counted by their semicolons. */
function placedSyntaxError(error: unknown, script: string): unknown {
  if (!(error instanceof SqlExecutionError && error.position)) return error;
  const tokens = looseTokens([...script].slice(0, error.position - 1).join(""));
  const ended = tokens.filter((token, at) => at > 0 && isOneOf(token, ";") && !isOneOf(tokens[at - 1], ";")).length;
  return ended > 0 || script.trim().includes("\n")
    ? placed(error, { text: script, number: ended + 1, line: 1 })
    : error;
}

function isBegin(control: TransactionStmt | undefined): boolean {
  const isReadOnly = control?.options?.some((option) => {
    const { defname, arg } = as(option, "DefElem") ?? {};
    return defname === "transaction_read_only" && as(arg, "A_Const")?.ival?.ival;
  });
  return /_(BEGIN|START)$/.test(control?.kind ?? "") && !isReadOnly;
}

function lineBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}
