import type { Node, RangeVar } from "libpg-query";
import { type FunctionEntry, lookupSql } from "../gateway/functions.js";
import type { Gateway } from "../gateway/gateway.js";
import { callsIn, operatorsIn } from "../sql/calls.js";
import { parse } from "../sql/parse.js";
import { quoteName, quoteText } from "../sql/quote.js";
import { nodesOf } from "../sql/tree.js";

/** A table or view as it is now. The snapshot will not do: a view may have been redefined since. */
export interface Relation {
  /** The `rangeName` under which a query names it, or the word under which a function's body might. */
  asked: string;
  name: string;
  /** Its own full name, and those of the tables that it inherits from. */
  line: string[];
  /** `from` names the columns that a generated column is computed from. */
  columns: { name: string; type: string; from: string[] }[];
  /** The query of a view or a materialized view. */
  query: Node | undefined;
}

/** All that a statement could draw on, directly or through views and functions. */
export interface Sources {
  /** What queries name, by `rangeName`. */
  named: Map<string, Relation>;
  /** What functions' bodies mention. A function may set its own search path, so every schema counts. */
  mentioned: Relation[];
  functions: FunctionEntry[];
  /** The user's own operators and the types of their own casts, each with the name of its function. */
  operators: [operator: string, calls: string][];
}

export function rangeName({ schemaname, relname = "" }: RangeVar): string {
  return (schemaname ? `${quoteName(schemaname)}.` : "") + quoteName(relname);
}

/** Whatever in a function's body could be a name. Strings and comments are not told apart, which only adds to it. */
export function namesIn(source: string): string[] {
  const bare = source.match(/[A-Za-z_\P{ASCII}][\w$\P{ASCII}]*|[-+*/<>=~!@#%^&|`?]+/gu) ?? [];
  const folded = bare.map((word) => word.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase()));
  const betweenDollars = folded.flatMap((word) => word.split("$"));
  return [...new Set([...folded, ...betweenDollars, ...source.split('"').filter((part) => part.length < 64)])];
}

/** One query for each level of views and functions. */
export async function readSources(gateway: Gateway, tree: Node): Promise<Sources> {
  const sources: Sources = { named: new Map(), mentioned: [], functions: [], operators: [] };
  const [newRanges, newWords, newRoutines] = [onceEach(), onceEach(), onceEach()];
  for (const { name, columns } of gateway.attached) {
    const [asked, own] = [quoteName(name), columns.map(({ name, type }) => ({ name, type, from: [] }))];
    sources.named.set(asked, { asked, name, line: [name], columns: own, query: undefined });
  }
  let trees = [tree];
  let mentions: string[] = [];
  for (;;) {
    const ranges = newRanges(nodesOf(trees, "RangeVar").map(rangeName));
    const called = trees.flatMap((each) => [...callsIn(each).map((call) => call.name), ...operatorsIn(each)]);
    const [words, routines] = [newWords(mentions), newRoutines([...called, ...mentions])];
    if (ranges.length + words.length + routines.length === 0) return sources;

    const found = await gateway.catalogue<Found>(sourcesSql(ranges, words, routines), "sources");
    trees = [];
    for (const row of found.relations) {
      const query = row.definition ? (await parse(row.definition)).tree : undefined;
      const relation = { ...row, query, columns: await Promise.all((row.columns ?? []).map(withInputs)) };
      if (row.exact) sources.named.set(row.asked, relation);
      else sources.mentioned.push(relation);
      if (query) trees.push(query);
    }
    sources.functions.push(...found.functions);
    sources.operators.push(...found.operators);
    mentions = [...found.functions.flatMap(({ source }) => namesIn(source ?? "")), ...found.operators.map((o) => o[1])];
  }
}

function onceEach(): (names: string[]) => string[] {
  const seen = new Set<string>();
  return (names) => names.filter((name) => seen.size < seen.add(name).size);
}

type ColumnRow = [name: string, type: string, generatedAs: string | null];
interface Found extends Pick<Sources, "functions" | "operators"> {
  relations: (Omit<Relation, "columns"> & { exact: boolean; definition: string | null; columns: ColumnRow[] | null })[];
}

async function withInputs([name, type, generatedAs]: ColumnRow): Promise<Relation["columns"][number]> {
  const words = generatedAs ? nodesOf((await parse(`SELECT ${generatedAs}`)).tree, "String") : [];
  return { name, type, from: words.map((word) => word.sval ?? "") };
}

function sourcesSql(ranges: string[], words: string[], routines: string[]): string {
  const list = (names: string[]): string => `ARRAY[${names.map(quoteText).join(", ")}]::text[]`;
  return `
    WITH wanted AS (
      SELECT asked, true AS exact, to_regclass(asked)::oid AS oid FROM unnest(${list(ranges)}) AS asked
      UNION ALL
      SELECT asked, false, c.oid FROM unnest(${list(words)}) AS asked
      JOIN pg_catalog.pg_class c ON c.relname = asked::name AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 't')
    ), relations AS (
      SELECT asked, exact, c.relname AS name,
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
      FROM wanted JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    )
    SELECT json_build_object('sources', json_build_object(
      'relations', (SELECT coalesce(json_agg(relations), '[]') FROM relations),
      'functions', (${lookupSql(routines)})::json -> 'functions',
      'operators', (
        SELECT coalesce(json_agg(json_build_array(o.name, p.proname)), '[]') FROM (
          SELECT oprname, oprcode::oid FROM pg_catalog.pg_operator WHERE oprnamespace <> 'pg_catalog'::regnamespace
          UNION ALL
          SELECT t.typname, k.castfunc FROM pg_catalog.pg_cast k JOIN pg_catalog.pg_type t ON t.oid = k.casttarget
          WHERE t.typnamespace <> 'pg_catalog'::regnamespace
        ) o (name, calls) JOIN pg_catalog.pg_proc p ON p.oid = o.calls
        WHERE o.name = ANY (${list(routines)}::name[]))
    ))::text`;
}
