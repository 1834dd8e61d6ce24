import type { CommonTableExpr, Node, WithClause } from "libpg-query";
import type { AttachedTable } from "../attachments/attachment.js";
import { SqlExecutionError, SqlSafetyError } from "../errors.js";
import { explanationOf } from "../sql/explain.js";
import type { Statement } from "../sql/parse.js";
import { quoteName, quoteText } from "../sql/quote.js";
import { insertion, SqlText } from "../sql/text.js";
import { as, nodesOf, walk } from "../sql/tree.js";
import { writesIn } from "../sql/writes.js";
import type { Command } from "./driver.js";

// An attached table is never created. Each statement that names it gets a WITH query over one array for each column.

export interface Bound extends Command {
  /** Throws an error with its position moved back into the statement as it was written. */
  rethrow(error: unknown): never;
}

/** The attached tables that a statement reads. A WITH query of its own hides one of the same name. */
export function attachmentsIn(tree: Node, attached: readonly AttachedTable[]): AttachedTable[] {
  if (attached.length === 0) return [];
  const read = namesRead(tree);
  return attached.filter(({ name }) => read.has(name) && !outermostCtes(tree).some((cte) => cte.ctename === name));
}

/** Refuses what a model or a user may not do with an attached table. The statement has `valueCount` values of its own. */
export function checkAttachments(tree: Node, attached: readonly AttachedTable[], valueCount = 0): void {
  const refuse = (message: string): never => {
    throw new SqlSafetyError("statement_refused", message);
  };
  const read = namesRead(tree);
  for (const { name, takenName, file } of attached) {
    if (takenName && read.has(takenName) && !read.has(name) && writesIn(tree).length > 0) {
      refuse(
        `${takenName} is the database's table, and ${file} is ${name}. Name the file so, or the table with its schema.`,
      );
    }
    if (outermostCtes(tree).some((cte) => cte.ctename === name)) {
      refuse(`${name} is an attached table already. Read it as it is, or give the WITH query another name.`);
    }
    for (const [field, node] of walk(tree)) {
      const { schemaname, relname } = node as { schemaname?: string; relname?: string };
      if (field === "relation" && !schemaname && relname === name) {
        refuse(`${name} is an attached file, which can only be read. Write to a table of the database.`);
      }
    }
  }
  // It would be given a whole column of the file, private or not.
  const isUnbound = ({ number = Infinity }): boolean => number > valueCount;
  if (attachmentsIn(tree, attached).length > 0 && nodesOf(tree, "ParamRef").some(isUnbound)) {
    refuse("A parameter such as $1 is refused: there is no value for it.");
  }
}

/** `values` are the statement's own. With `inline`, for a `QueryFn`, the arrays are literals and not parameters. */
export function bind(
  statement: Statement,
  attached: readonly AttachedTable[],
  { values = [], inline = false }: Pick<Command, "values"> & { inline?: boolean } = {},
): Bound {
  const tables = attachmentsIn(statement.tree, attached);
  if (tables.length === 0) return { sql: statement.body, values, rethrow: shifted(0, 0) };
  const all = [...values];
  const queries = tables.map(({ name, columns }) => {
    const arrays = columns.map((column) => {
      const array = arrayLiteral(column.values);
      return `pg_catalog.unnest(${inline ? quoteText(array) : `$${all.push(array)}`}::${column.type}[])`;
    });
    const names = columns.map((column) => quoteName(column.name));
    return `${quoteName(name)} (${names.join(", ")}) AS (SELECT * FROM ROWS FROM (${arrays.join(", ")}))`;
  });
  const text = new SqlText(statement.body);
  const [first] = outermostCtes(statement.tree);
  const at = first?.location ?? queryStart(statement, text);
  const added = first ? ` ${queries.join(", ")}, ` : ` WITH ${queries.join(", ")} `;
  const rethrow = shifted([...text.slice({ start: 0, end: at })].length, [...added].length);
  return { sql: text.spliced(insertion(at, added)), values: all, rethrow };
}

/** For text of `length` characters that was put in after the first `at`. */
export function shifted(at: number, length: number): Bound["rethrow"] {
  return (error) => {
    if (!(error instanceof SqlExecutionError) || !error.position || error.position <= at || length === 0) throw error;
    const position = error.position > at + length ? error.position - length : undefined;
    throw new SqlExecutionError(error.code, error.message, { ...error, position, cause: error.cause });
  };
}

function namesRead(tree: Node): Set<string | undefined> {
  return new Set(nodesOf(tree, "RangeVar").flatMap((range) => (range.schemaname ? [] : range.relname)));
}

export function outermostCtes(tree: Node): CommonTableExpr[] {
  const query = (as(tree, "ExplainStmt") ?? as(tree, "DeclareCursorStmt"))?.query ?? tree;
  const { withClause } = Object.values(query)[0] as { withClause?: WithClause };
  return (withClause?.ctes ?? []).flatMap((cte) => as(cte, "CommonTableExpr") ?? []);
}

function queryStart(statement: Statement, text: SqlText): number {
  if (as(statement.tree, "DeclareCursorStmt")) return text.tokens.find((token) => /^for$/i.test(token.text))?.end ?? 0;
  return explanationOf(statement)?.start ?? 0;
}

const literals = new WeakMap<object, string>();

function arrayLiteral(values: (string | null)[]): string {
  const element = (value: string | null): string => (value === null ? "NULL" : `"${value.replace(/["\\]/g, "\\$&")}"`);
  if (!literals.has(values)) literals.set(values, `{${values.map(element).join(",")}}`);
  return literals.get(values) as string;
}
