import { hasSqlDetails, loadModule, type Node, type ScanToken } from "libpg-query";
import { SqlExecutionError, UsageError } from "../errors.js";
import { withoutCasts } from "./expressions.js";
import { parse, parseAll } from "./parse.js";
import { type Span, type Splice, SqlText } from "./text.js";
import { as, nodesOf } from "./tree.js";

/** One place where `:name` stands. */
interface ParameterUse extends Span {
  name: string;
  /** Whether it is the whole subject of IS NULL or IS NOT NULL, which tells the server nothing of its type. */
  isTested: boolean;
}

/** A statement with `:name` parameters. */
export interface Template {
  text: SqlText;
  uses: ParameterUse[];
  /** In the order of their first use. */
  names: string[];
  /** Those that the statement expects may be NULL: it tests for that, or gives them to COALESCE. */
  nullable: Set<string>;
  /** Its `location`s count bytes of `text`. */
  tree: Node;
}

/** A template as the server takes it. */
export interface Numbered {
  sql: string;
  /** The name behind `$1`, `$2` and so on. A name that is tested for NULL has a second number for that. */
  slots: { name: string; isTested: boolean }[];
  /** Throws an error in the template's terms: with its position, and with `:name` for `$1`. */
  rethrow(error: unknown): never;
}

const NAME = /^[\p{L}_][\p{L}\p{M}\p{N}_$]*$/u;
const RESERVED_KEYWORD = 4;

/** Finds the parameters with PostgreSQL's own scanner, so no string, comment, quoted name, `::` or `:=` is taken for one. */
export async function parseTemplate(sql: string): Promise<Template> {
  const text = await scan(sql);
  const numbered = text.tokens.find((token) => token.tokenName === "PARAM");
  if (numbered) throw invalid(`Give ${numbered.text} a name, such as :customer_id.`);
  const found = findUses(text.tokens);

  // A mark of the same length in bytes keeps every location in the tree true of the template. After a word it is a
  // column's name, since `LIMIT$1` would be one word.
  const glued = new Set(text.tokens.filter((token) => /[\p{L}\p{N}_$]$/u.test(token.text)).map(({ end }) => end));
  const marks = found.map((use) => ({
    ...use,
    text: (glued.has(use.start) ? " _" : "$1").padEnd(use.end - use.start),
  }));
  const { tree } = await parse(text.spliced(...marks)).catch(translator(text, marks));

  const byPlace = new Map(found.map((use) => [use.start, use]));
  const useAt = (node: Node | undefined): ParameterUse | undefined =>
    byPlace.get(as(node, "ParamRef")?.location ?? (as(node, "ColumnRef")?.location ?? 0) - 1);
  const subjects = nodesOf(tree, "NullTest").map(({ arg }) => arg);
  const tested = new Set(subjects.map(useAt));
  const coalesced = nodesOf(tree, "CoalesceExpr").map(({ args }) => args?.[0]);
  const keys = [
    ...nodesOf(tree, "SortBy").map(({ node }) => node),
    ...nodesOf(tree, "SelectStmt").flatMap(({ groupClause = [] }) => groupClause),
  ];
  const key = keys.map(useAt).find(Boolean);
  // The server would take it, and sort or group by a constant.
  if (key) throw invalid(`:${key.name} is a value, so it cannot name a column to sort or group by. Choose with CASE.`);

  return {
    text,
    tree,
    uses: found.map((use) => ({ ...use, isTested: tested.has(use) })),
    names: [...new Set(found.map(({ name }) => name))],
    nullable: new Set([...subjects, ...coalesced].flatMap((node) => useAt(withoutCasts(node))?.name ?? [])),
  };
}

/** `untyped` are the names whose type the server cannot tell, as in `concat(:a, :b)`. They are text, as a literal would be. */
export function numberParameters({ text, uses }: Template, untyped: ReadonlySet<string>): Numbered {
  const slots: Numbered["slots"] = [];
  const splices = uses.map(({ name, isTested, start, end }) => {
    const known = slots.findIndex((slot) => slot.name === name && slot.isTested === isTested);
    const number = known < 0 ? slots.push({ name, isTested }) : known + 1;
    return { start, end, text: ` $${number}${isTested || untyped.has(name) ? "::pg_catalog.text" : ""}` };
  });
  return { sql: text.spliced(...splices), slots, rethrow: translator(text, splices, slots) };
}

async function scan(sql: string): Promise<SqlText> {
  // The parser refuses both with its usual errors, where the scanner would stop short or fail obscurely.
  if (!sql.trim()) await parse(sql);
  if (/[\0\p{Surrogate}]/u.test(sql)) await parseAll(sql);
  await loadModule();
  try {
    return new SqlText(sql);
  } catch (cause) {
    if (!hasSqlDetails(cause) || !cause.sqlDetails) throw cause;
    const report = { sqlstate: "42601", position: cause.sqlDetails.cursorPosition + 1, cause };
    throw new SqlExecutionError("syntax_error", cause.message, report);
  }
}

/** SQL has a colon of its own in two places: the slice `a[1:n]`, and `json_object('key':value)`. */
function findUses(tokens: ScanToken[]): ParameterUse[] {
  const uses: ParameterUse[] = [];
  const open: ("subscript" | "array" | "object" | "other")[] = [];
  for (const [at, token] of tokens.entries()) {
    const [previous, next] = [tokens[at - 1], tokens[at + 1]];
    const [before, inside] = [previous?.text.toLowerCase(), open.at(-1)];
    if (token.text === ")" || token.text === "]") open.pop();
    if (token.text === "(") open.push(/^json_object(agg)?$/.test(before ?? "") ? "object" : "other");
    if (token.text === "[") {
      const isArray = before === "array" || (inside === "array" && (before === "[" || before === ","));
      open.push(isArray ? "array" : "subscript");
    }
    if (token.text !== ":" || next?.start !== token.end || !NAME.test(next.text)) continue;
    const followsUse = uses.at(-1)?.end === previous?.end;
    const awaitsValue = before === "[" ? tokens[at + 2]?.text === ":" : !followsUse && opensOperand(previous);
    if ((inside === "subscript" || inside === "object") && !awaitsValue) continue;
    uses.push({ name: next.text, start: token.start, end: next.end, isTested: false });
  }
  return uses;
}

function opensOperand(token: ScanToken | undefined): boolean {
  const word = token?.text.toLowerCase() ?? "";
  if (token?.keywordKind === RESERVED_KEYWORD)
    return !/^(end|null|true|false|\w*user|current_\w+|local\w+)$/.test(word);
  return /^([-+*/<>=~!@#%^&|`?,:(]+|value|like|ilike|between)$/.test(word);
}

function translator(text: SqlText, splices: Splice[], slots: Numbered["slots"] = []): Numbered["rethrow"] {
  return (error) => {
    if (!(error instanceof SqlExecutionError)) throw error;
    const { offset, splice } = origin(text, splices, error.position);
    const position = offset === undefined ? undefined : [...text.slice({ start: 0, end: offset })].length + 1;
    const named = (mark: string, number: string): string => {
      const slot = slots[Number(number) - 1];
      return slot ? `:${slot.name}` : splice ? text.slice(splice) : mark;
    };
    // Any other class of message may quote a value, in which $1 is a price.
    const message = error.sqlstate?.startsWith("42") ? error.message.replace(/\$(\d+)/g, named) : error.message;
    const isMisplaced = splice && error.code === "syntax_error";
    const hint = isMisplaced
      ? "A parameter is a value, never a name or a keyword. For a type, write :day::date; for a list, = ANY(:ids)."
      : error.hint;
    throw new SqlExecutionError(error.code, message, { ...error, position, hint, cause: error.cause });
  };
}

/** The byte of the template that a position in the spliced text came from, and the splice that holds it. */
function origin(text: SqlText, splices: Splice[], position: number | undefined): { offset?: number; splice?: Splice } {
  if (!position) return {};
  let offset = Buffer.byteLength([...text.spliced(...splices)].slice(0, position - 1).join(""));
  for (const splice of splices) {
    if (offset < splice.start) break;
    if (offset < splice.start + splice.text.length) return { offset: splice.start, splice };
    offset -= splice.text.length - (splice.end - splice.start);
  }
  return { offset };
}

function invalid(message: string): UsageError {
  return new UsageError("invalid_parameter", message);
}
