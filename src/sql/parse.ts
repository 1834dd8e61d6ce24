import { hasSqlDetails, type Node, parse as parseTree, type RawStmt } from "libpg-query";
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

/** Every statement in a text. Each starts at its first token, and ends before its semicolon. */
export async function parseAll(text: string): Promise<RawStmt[]> {
  // The parser would stop at a NUL, and read a lone surrogate otherwise than the server does.
  if (/[\0\p{Surrogate}]/u.test(text)) {
    throw new SqlSafetyError("invalid_text", "The statement holds a NUL character or broken Unicode.");
  }
  return text.trim() ? ((await parseTree(text).catch(syntaxError)).stmts ?? []) : [];
}

export async function parse(text: string): Promise<Statement> {
  const statements = await parseAll(text);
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
