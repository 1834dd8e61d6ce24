import type { CommonTableExpr, ScanToken } from "libpg-query";
import { SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Statement } from "../sql/parse.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import { insertion, type Span, type Splice, SqlText } from "../sql/text.js";
import { as, nameParts } from "../sql/tree.js";
import { assignments, targetName, type Write, writeAt } from "../sql/writes.js";
import type { Source, Writes } from "./capture.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";

const PLACES = ['"pgtalk old rel"', '"pgtalk old tid"', '"pgtalk rel"', '"pgtalk tid"'];
const OLD = '"pgtalk old"';
const WAS = ['"pgtalk was in"', '"pgtalk was at"'];
/**
 * True at once, yet the planner takes it for dear on each row. So it fetches the old rows by their ctid, where it would
 * otherwise read the whole table to hash it. A planner setting would bend the plan of the statement itself.
 */
const SEEMS_COSTLY = "CASE WHEN tableoid <> 0 THEN true ELSE pg_catalog.to_tsvector(ctid::text) IS NULL END";
const RULE_EVENTS = { merge: "", update: "2", insert: "3", delete: "4" };
const OPENS_STATEMENT = /^(select|insert|update|delete|values|table|\()$/i;

/** A write's text, cut at its clauses. */
interface Clauses {
  /** Up to its WHERE, or for an INSERT up to its RETURNING. */
  head: string;
  /** The tables after FROM or USING. */
  beside: string | undefined;
  where: string | undefined;
  returning: string | undefined;
}

/**
 * Has every write in a statement return the places of its rows. The statement's own text is kept and added to, never
 * printed back from its tree.
 */
export async function instrument(tx: Transaction, statement: Statement, catalogue: Catalogue): Promise<Writes> {
  const text = new SqlText(statement.body);
  const { withClause } = Object.values(statement.tree)[0] as Write["node"];
  const items = (withClause?.ctes ?? []).flatMap((node) => as(node, "CommonTableExpr") ?? []);
  const bodies = items.map((item) => bodyOf(item, text));
  const after = bodies.at(-1)?.end ?? -1;
  const start = text.tokens.find((token) => token.start > after && OPENS_STATEMENT.test(token.text))?.start ?? 0;
  const main = { start, end: text.tokens.at(-1)?.end ?? 0 };
  const nested = items.flatMap((item, index) => {
    const [write, body] = [writeAt(item.ctequery), bodies[index] as Span];
    return write ? { item, write, body, clauses: clausesOf(write, body, text) } : [];
  });

  // What reads a write's RETURNING must not see the added columns, so it is given a query for just its own.
  const harmless = nested.map(({ write, body, clauses }): Splice => ({ ...body, text: standIn(write, clauses) }));
  const probes = nested.map(({ write, clauses }) => {
    const joined = write.operation === "update" ? `, (SELECT NULL, NULL) ${OLD} (${WAS})` : "";
    const probe = `SELECT * FROM (${standIn(write, clauses)}${joined}) s LIMIT 0`;
    return { sql: text.spliced(...harmless, { ...main, text: probe }) };
  });
  const shapes = probes.length > 0 ? await tx.run(...probes) : [];
  const sources: Source[] = [];
  const splices = nested.flatMap(({ item, write, body, clauses }, index): Splice[] => {
    const name = `"pgtalk ${index + 1}"`;
    const traced = trace(write, clauses, name, catalogue);
    sources.unshift(...traced.sources);
    // By position, since two of them may share a name.
    const names = shapes[index]?.columns.map(quoteName) ?? [];
    const own = names.flatMap((column, at) => (WAS.includes(column) ? [] : `c${at} AS ${column}`));
    const query = `SELECT ${own} FROM ${name} r (${[...PLACES, ...names.map((_, at) => `c${at}`)]})`;
    return [insertion(item.location ?? 0, `${name} AS (${traced.sql}), `), { ...body, text: query }];
  });

  // As the server would, this runs the main statement first, and then what is left of its WITH from last to first.
  const write = writeAt(statement.tree);
  const name = '"pgtalk 0"';
  const unread = `SELECT NULL::oid, NULL::tid, NULL::oid, NULL::tid WHERE (SELECT count(*) FROM ${name}) < 0`;
  const traced = write
    ? trace(write, { ...clausesOf(write, main, text), returning: undefined }, name, catalogue)
    : { sql: text.slice(main), sources: [{ relations: [], deletes: false, columns: [], places: unread }] };
  const last = `${items.length > 0 ? "," : "WITH"} ${name} AS MATERIALIZED (${traced.sql})`;
  return { withClause: text.spliced(...splices, { ...main, text: last }), sources: [...traced.sources, ...sources] };
}

/** The write with the places first in its RETURNING, and the queries that read them from the WITH item `name`. */
function trace(write: Write, clauses: Clauses, name: string, catalogue: Catalogue): { sql: string; sources: Source[] } {
  const { operation, target, node } = write;
  const table = tableOf(write, catalogue);
  const relations = catalogue.family(table, operation !== "insert" && !!target.inh);
  const hidden = relations.find((relation) => relation.kind === "f" || !catalogue.home(relation.oid));
  if (hidden) throw noPreview(hidden, hidden.kind === "f" ? "it is a foreign table" : "this role cannot read it whole");
  const row = target.alias?.aliasname ? quoteName(target.alias.aliasname) : qualifiedName(table);
  const [here, nowhere] = [
    [`${row}.tableoid`, `${row}.ctid`],
    ["NULL::oid", "NULL::tid"],
  ];
  const effect = { relations, deletes: operation === "delete", columns: assignments(write).map((set) => set.column) };
  const sources = [{ ...effect, places: `SELECT ${PLACES.join(", ")} FROM ${name}` }];
  let sql = clauses.head;
  let places = [...nowhere, ...here];

  if (operation === "delete") {
    sql += ` WHERE ${clauses.where}`;
    places = [...here, ...nowhere];
  } else if (operation === "update") {
    // Before PostgreSQL 18, RETURNING knows only the new row. The old one is joined in by its ctid.
    const [rel, tid] = WAS as [string, string];
    const old = `SELECT tableoid, ctid FROM ${target.inh ? "" : "ONLY "}${qualifiedName(table)} WHERE ${SEEMS_COSTLY}`;
    sql += `${clauses.beside ? "," : " FROM"} (${old}) ${OLD} (${rel}, ${tid})
      WHERE (${clauses.where}) AND ${tid} = ${row}.ctid AND ${rel} = ${row}.tableoid`;
    places = [rel, tid, ...here];
  } else if (node.onConflictClause?.action === "ONCONFLICT_UPDATE") {
    const key = keptKey(write, table)?.map((column) => `${OLD}.${quoteName(column)} = ${row}.${quoteName(column)}`);
    const old = (column: string): string =>
      `(SELECT ${column} FROM ${rowsOf(table)} ${OLD} WHERE ${key?.join(" AND ")})`;
    if (key) places = [old("tableoid"), old("ctid"), ...here];
    // With no key to go by, the rows that were overwritten are known by the mark that this transaction left on them.
    else {
      const marked = `SELECT tableoid, ctid, ${nowhere} FROM ${rowsOf(table)} WHERE xmax = pg_current_xact_id()::xid`;
      sources.push({ ...effect, places: marked });
    }
  }
  const returned = places.map((place, index) => `${place} AS ${PLACES[index]}`);
  return { sql: `${sql} RETURNING ${[...returned, clauses.returning ?? []].flat().join(", ")}`, sources };
}

function tableOf(write: Write, catalogue: Catalogue): Relation {
  const table = catalogue.named(targetName(write));
  if (!table) {
    throw new SqlExecutionError("unknown_table", `relation ${targetName(write)} does not exist`, { sqlstate: "42P01" });
  }
  if (table.kind === "v") throw noPreview(table, "it is a view. Write to the table under it");
  if (table.rules.includes(RULE_EVENTS[write.operation])) throw noPreview(table, "a rule rewrites it");
  return table;
}

function noPreview({ label }: Relation, why: string): SqlSafetyError {
  return new SqlSafetyError("no_preview", `A write to ${label} cannot be previewed or undone, and is refused: ${why}.`);
}

/** A key whose value an upsert leaves as it was in the row that it overwrites. */
function keptKey(write: Write, table: Relation): string[] | undefined {
  const arbiter = (write.node.onConflictClause?.infer?.indexElems ?? []).map((part) => as(part, "IndexElem")?.name);
  const changing = assignments(write).flatMap(({ column, value }) => {
    const isCopied = String(nameParts(as(value, "ColumnRef")?.fields)) === `excluded,${column}`;
    return isCopied && arbiter.includes(column) ? [] : column;
  });
  const generated = table.columns.filter((column) => column.generated).map((column) => column.name);
  return table.keys.find((key) => !key.some((column) => changing.includes(column) || generated.includes(column)));
}

/** A read with the columns that the write returns. */
function standIn(write: Write, { beside, returning = "" }: Clauses): string {
  const alias = quoteName(write.target.alias?.aliasname ?? write.target.relname ?? "");
  return `SELECT ${returning} FROM ${targetName(write)} ${alias}${beside ? `, ${beside}` : ""}`;
}

/** What stands between the brackets of `name AS (…)`. */
function bodyOf(item: CommonTableExpr, text: SqlText): Span {
  const opens = (token: ScanToken, index: number): boolean =>
    token.start > (item.location ?? 0) &&
    token.text === "(" &&
    /^(as|materialized)$/i.test(text.tokens[index - 1]?.text ?? "");
  return text.until(text.tokens[text.tokens.findIndex(opens) + 1]?.start ?? 0, () => false);
}

function clausesOf({ operation, target }: Write, span: Span, text: SqlText): Clauses {
  const upTo = (start: number, ...words: string[]): Span =>
    text.until(start, (word, previous) => words.includes(word) && !/^(distinct|as)$/.test(previous));
  const next = (from: number): ScanToken | undefined =>
    text.tokens.find((token) => token.start >= from && token.end <= span.end);
  /** The clause that `keyword` opens, if that is the token after `from`. */
  const clause = (from: number, keyword: string, ...ends: string[]): Span | undefined => {
    const token = next(from);
    return token?.text.toLowerCase() === keyword ? upTo(next(token.end)?.start ?? 0, ...ends) : undefined;
  };
  const joiner = operation === "update" ? "from" : "using";
  const opening = upTo(target.location ?? 0, ...(operation === "insert" ? [] : [joiner, "where"]), "returning");
  const beside = clause(opening.end, joiner, "where");
  const where = clause((beside ?? opening).end, "where", "returning");
  const returning = clause((where ?? opening).end, "returning");
  return {
    head: text.slice({ start: span.start, end: (beside ?? opening).end }),
    beside: beside && text.slice(beside),
    where: where && text.slice(where),
    returning: returning && text.slice(returning),
  };
}
