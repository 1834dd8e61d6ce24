import { hasSqlDetails, type Node, parse as parseTree } from "libpg-query";
import { messageOf, SqlExecutionError, SqlSafetyError } from "../errors.js";

/** One statement, as PostgreSQL's own parser reads it. */
export interface Statement {
  /** The text as it was given. */
  text: string;
  /** The text without the semicolons around it, at the same positions. It may end in a `--` comment. */
  body: string;
  /** Its `location`s count UTF-8 bytes of `text`. */
  tree: Node;
}

export async function parse(text: string): Promise<Statement> {
  // The parser would stop at a NUL, and read a lone surrogate otherwise than the server does.
  if (/[\0\p{Surrogate}]/u.test(text)) {
    throw new SqlSafetyError("invalid_text", "The statement holds a NUL character or broken Unicode.");
  }
  const statements = text.trim() ? ((await parseTree(text).catch(syntaxError)).stmts ?? []) : [];
  const [first] = statements;
  if (!first?.stmt) throw new SqlSafetyError("empty_statement", "There is no statement to run.");
  if (statements.length > 1) {
    throw new SqlSafetyError(
      "multiple_statements",
      `Send one statement at a time; this text has ${statements.length}.`,
    );
  }
  const [bytes, start] = [Buffer.from(text), first.stmt_location ?? 0];
  const lead = bytes.subarray(0, start).toString().replaceAll(";", " ");
  const rest = bytes.subarray(start, first.stmt_len ? start + first.stmt_len : undefined).toString();
  return { text, body: lead + rest, tree: first.stmt };
}

function syntaxError(cause: unknown): never {
  const position = hasSqlDetails(cause) && cause.sqlDetails ? cause.sqlDetails.cursorPosition + 1 : undefined;
  throw new SqlExecutionError("syntax_error", messageOf(cause), { sqlstate: "42601", position, cause });
}
