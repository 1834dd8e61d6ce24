import type { CommonTableExpr, ScanToken } from "libpg-query";
import type { Transaction } from "../../gateway/driver.js";
import type { Statement } from "../../sql/parse.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { insertion, type Span, type Splice, SqlText } from "../../sql/text.js";
import { as, nameParts } from "../../sql/tree.js";
import { assignments, targetName, type Write, writeAt } from "../../sql/writes.js";
import { effectOf, type Instrumented, oldRow } from "./cascades.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";
import { tagged, taggedColumns } from "./long-values.js";
import type { Target } from "./targets.js";

/** What each write is made to return. */
const RETURNED = ['"pgtalk was"', '"pgtalk rel"', '"pgtalk tid"'];
const OLD = '"pgtalk old"';
const OLD_COLUMNS = ['"pgtalk old rel"', '"pgtalk old tid"', '"pgtalk old xmin"', '"pgtalk old row"'];
/**
 * True at once, yet the planner takes it for dear on each row. So it fetches the old rows by their ctid, where it would
 * otherwise read the whole table to hash it. A planner setting would bend the plan of the statement itself.
 */
const SEEMS_COSTLY = "CASE WHEN tableoid <> 0 THEN true ELSE pg_catalog.to_tsvector(ctid::text) IS NULL END";
/** A ctid is looked for in every partition, so with more of them than this the planner is left to choose. */
const FEW_PARTITIONS = 50;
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
 * Whether RETURNING can tell which rows a write changes. It cannot for a view, which has no ctid; for MERGE; for an heir
 * with columns of its own; or for an upsert that leaves no key by which to find the row that it overwrites.
 */
export function isTraceable({ write, table, relations }: Target, catalogue: Catalogue): boolean {
  if (write.operation === "merge" || catalogue.named(targetName(write)) !== table) return false;
  const layout = ({ oid }: Relation): string => String(catalogue.home(oid)?.columns.map(({ name }) => name));
  if (table.kind !== "p" && relations.some((heir) => layout(heir) !== layout(table))) return false;
  return !isUpsert(write) || !!keptKey(write, catalogue.home(table.oid) as Relation);
}

/**
 * Has every write in a statement return its old rows and the places of its new ones. The statement's own text is kept
 * and added to, never printed back from its tree.
 */
export async function instrument(
  tx: Transaction,
  statement: Statement,
  targets: Target[],
  catalogue: Catalogue,
): Promise<Instrumented> {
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
  const sources: Instrumented["sources"] = [];
  const traced = (write: Write, clauses: Clauses, name: string): string => {
    const target = targets.find((each) => each.write.node === write.node) as Target;
    const tags = taggedColumns(target, catalogue);
    sources.unshift({ ...effectOf(target), tagged: tags, query: `SELECT ${RETURNED.join(", ")} FROM ${name}` });
    return trace(target, tags, clauses, catalogue);
  };

  // What reads a write's RETURNING must not see the added columns, so it is given a query for just its own.
  const harmless = nested.map(({ write, body, clauses }): Splice => ({ ...body, text: standIn(write, clauses) }));
  const splices: Splice[] = [];
  for (const [index, { item, write, body, clauses }] of nested.entries()) {
    const joined = write.operation === "update" ? `, (SELECT NULL, NULL, NULL, NULL) ${OLD} (${OLD_COLUMNS})` : "";
    const probe = { ...main, text: `SELECT * FROM (${standIn(write, clauses)}${joined}) s LIMIT 0` };
    const returned = givenNames(write) ?? (await tx.run({ sql: text.spliced(...harmless, probe) }))[0]?.columns ?? [];
    // By position, since two of them may share a name.
    const own = returned
      .map(quoteName)
      .flatMap((column, at) => (OLD_COLUMNS.includes(column) ? [] : `c${at} AS ${column}`));
    const name = `"pgtalk ${index + 1}"`;
    const query = `SELECT ${own} FROM ${name} r (${[...RETURNED, ...returned.map((_, at) => `c${at}`)]})`;
    splices.push(insertion(item.location ?? 0, `${name} AS (${traced(write, clauses, name)}), `), {
      ...body,
      text: query,
    });
  }

  // As the server would, this runs the main statement first, and then what is left of its WITH from last to first.
  const write = writeAt(statement.tree);
  const name = '"pgtalk 0"';
  const sql = write ? traced(write, { ...clausesOf(write, main, text), returning: undefined }, name) : text.slice(main);
  if (!write) {
    const query = `SELECT NULL::text[], NULL::oid, NULL::tid WHERE (SELECT count(*) FROM ${name}) < 0`;
    sources.unshift({ relations: [], deletes: false, columns: [], query });
  }
  const last = `${items.length > 0 ? "," : "WITH"} ${name} AS MATERIALIZED (${sql})`;
  return { withClause: text.spliced(...splices, { ...main, text: last }), sources };
}

/** The write, with `RETURNED` first in its RETURNING. */
function trace({ write, table, relations }: Target, tags: number[], clauses: Clauses, catalogue: Catalogue): string {
  const { operation, target } = write;
  const row = target.alias?.aliasname ? quoteName(target.alias.aliasname) : qualifiedName(table);
  let sql = clauses.head;
  let returned = ["NULL::text[]", `${row}.tableoid`, `${row}.ctid`];

  if (operation === "delete") {
    sql += ` WHERE ${clauses.where}`;
    returned = [oldRow(table, catalogue, (name) => `${row}.${name}`), "NULL::oid", "NULL::tid"];
  } else if (operation === "update") {
    // Before PostgreSQL 18, RETURNING knows only the new row. The old one is joined in by its ctid.
    const [rel, tid, xmin, whole] = OLD_COLUMNS;
    const old = `SELECT tableoid, ctid, xmin, ${OLD}
      FROM ${target.inh ? "" : "ONLY "}${qualifiedName(table)} ${OLD} WHERE ${relations.length > FEW_PARTITIONS || SEEMS_COSTLY}`;
    sql += `${clauses.beside ? "," : " FROM"} (${old}) ${OLD} (${OLD_COLUMNS})
      WHERE (${clauses.where}) AND ${tid} = ${row}.ctid AND ${rel} = ${row}.tableoid`;
    const system = new Map([
      ["tableoid", rel],
      ["ctid", tid],
      ["xmin", xmin],
    ]);
    const field = (name: string): string => system.get(name) ?? `(${whole}).${name}`;
    returned[0] = oldRow(table, catalogue, field, (name, at) =>
      tags.includes(at) ? tagged(field(name), `${row}.${name}`) : field(name),
    );
  } else if (isUpsert(write)) {
    const key = keptKey(write, catalogue.home(table.oid) as Relation) ?? [];
    const matches = key.map(quoteName).map((column) => `${OLD}.${column} = ${row}.${column}`);
    returned[0] = `(SELECT ${oldRow(table, catalogue, (name) => `${OLD}.${name}`)} FROM ${rowsOf(table)} ${OLD} WHERE ${matches.join(" AND ")})`;
  }
  const named = returned.map((value, index) => `${value} AS ${RETURNED[index]}`);
  return `${sql} RETURNING ${[...named, clauses.returning ?? []].flat().join(", ")}`;
}

function isUpsert({ node }: Write): boolean {
  return node.onConflictClause?.action === "ONCONFLICT_UPDATE";
}

/** The names in a RETURNING, unless it takes the server to work them out. */
function givenNames({ node }: Write): string[] | undefined {
  const names = (node.returningClause?.exprs ?? []).map((output) => as(output, "ResTarget")?.name);
  return names.every((name) => name !== undefined) ? names : undefined;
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
