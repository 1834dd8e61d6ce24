import type { Node, RangeVar } from "libpg-query";
import type { Gateway } from "../gateway/gateway.js";
import { parse } from "../sql/parse.js";
import { quoteName, quoteText } from "../sql/quote.js";
import { nodesOf } from "../sql/tree.js";

/** A table or view as it is now. The snapshot will not do: a view may have been redefined since. */
export interface Relation {
  schema: string;
  name: string;
  /** Its own full name, and those of the tables that it inherits from. */
  line: string[];
  /** `from` names the columns that a generated column is computed from. */
  columns: { name: string; type: string; from: string[] }[];
  /** The query of a view or a materialized view. */
  query?: Node;
}

export function rangeName({ schemaname, relname = "" }: RangeVar): string {
  return (schemaname ? `${quoteName(schemaname)}.` : "") + quoteName(relname);
}

/** Every relation that a statement names, and all that its views are built on, keyed by `rangeName`. */
export async function readRelations(gateway: Gateway, tree: Node): Promise<Map<string, Relation>> {
  const relations = new Map<string, Relation>();
  const asked = new Set<string>();
  for (let trees = [tree]; ; ) {
    const names = [...new Set(nodesOf(trees, "RangeVar").map(rangeName))].filter((name) => !asked.has(name));
    if (names.length === 0) return relations;
    for (const name of names) asked.add(name);
    trees = [];
    for (const row of await gateway.catalogue<Row[]>(relationsSql(names), "relations")) {
      const query = row.definition ? (await parse(row.definition)).tree : undefined;
      const columns = await Promise.all((row.columns ?? []).map(withInputs));
      relations.set(row.asked, { ...row, columns, query });
      if (query) trees.push(query);
    }
  }
}

type ColumnRow = [name: string, type: string, generatedAs: string | null];
type Row = Omit<Relation, "columns"> & { asked: string; definition: string | null; columns: ColumnRow[] | null };

async function withInputs([name, type, generatedAs]: ColumnRow): Promise<Relation["columns"][number]> {
  const words = generatedAs ? nodesOf((await parse(`SELECT ${generatedAs}`)).tree, "String") : [];
  return { name, type, from: words.map((word) => word.sval ?? "") };
}

function relationsSql(names: string[]): string {
  return `
    SELECT json_build_object('relations', coalesce(json_agg(r), '[]'))::text FROM (
      SELECT asked, n.nspname AS schema, c.relname AS name,
        CASE WHEN c.relkind IN ('v', 'm') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
          THEN pg_get_viewdef(c.oid) END AS definition,
        (WITH RECURSIVE line AS (
           SELECT c.oid UNION SELECT i.inhparent FROM pg_catalog.pg_inherits i JOIN line ON i.inhrelid = line.oid)
         SELECT json_agg(s.nspname || '.' || p.relname) FROM line
         JOIN pg_catalog.pg_class p USING (oid) JOIN pg_catalog.pg_namespace s ON s.oid = p.relnamespace) AS line,
        (SELECT json_agg(json_build_array(a.attname, format_type(a.atttypid, NULL),
           (SELECT pg_get_expr(d.adbin, d.adrelid) FROM pg_catalog.pg_attrdef d
            WHERE a.attgenerated <> '' AND d.adrelid = c.oid AND d.adnum = a.attnum)) ORDER BY a.attnum)
         FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns
      FROM unnest(ARRAY[${names.map(quoteText).join(", ")}]) AS asked
      JOIN pg_catalog.pg_class c ON c.oid = to_regclass(asked)
      JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    ) r`;
}
