import type { Node } from "libpg-query";
import { type FunctionEntry, lookupSql } from "../gateway/functions.js";
import type { Gateway } from "../gateway/gateway.js";
import type { ColumnIdentity } from "../privacy/columns.js";
import { bareTable, type Column, type Table } from "../schema/snapshot.js";
import { callsIn, operatorsIn } from "../sql/calls.js";
import { FIRST_USER_OID } from "../sql/oids.js";
import { parse } from "../sql/parse.js";
import { qualifiedName, quoteText } from "../sql/quote.js";
import { nameParts, nodesOf } from "../sql/tree.js";
import type { Catalogue } from "./binder.js";
import { plainCatalogueSql } from "./plain-catalogue.js";

export interface LiveColumn extends Column, Omit<ColumnIdentity, "type"> {
  table: Table;
  /** The words of a generated column's expression. */
  from: string[];
}

/**
 * All that some statements could draw on, through views and functions, as the catalogue has it now. The snapshot will
 * not do for privacy: a view may have been redefined since, or a column renamed.
 */
export class LiveCatalogue implements Catalogue {
  /** The tables that queries name. */
  readonly named: Table[] = [];
  /** Those that functions' bodies mention. A function may set its own search path, so every schema counts. */
  readonly mentioned: Table[] = [];
  /** The queries of the views among them. */
  readonly views = new Map<Table, Node>();
  readonly functions: FunctionEntry[] = [];
  /** Functions that the server calls where no statement names them, each after the operator or the like that does. */
  readonly hooks: Hook[] = [];
  readonly #byName = new Map<string, Table>();

  find = (schema: string | undefined, name: string): Table | undefined => this.#byName.get(`${schema ?? ""}\0${name}`);

  /** One query for each level of views and functions. */
  static async read(gateway: Gateway, statements: Node[]): Promise<LiveCatalogue> {
    const catalogue = new LiveCatalogue();
    const [newRanges, newWords, newRoutines, newTypes] = [onceEach(), onceEach(), onceEach(), onceEach()];
    for (const { name, columns } of gateway.attached) {
      const rows = columns.map((column): ColumnRow => [column.name, column.type, null, []]);
      catalogue.#add({ schema: "", name, kind: "r", rows: 0, exact: true, visible: true, line: [name], columns: rows });
    }
    for (let [trees, mentions] = [statements, [] as string[]]; ; ) {
      const names = nodesOf(trees, "RangeVar").map(({ schemaname = "", relname = "" }) => ({
        schema: schemaname,
        name: relname,
      }));
      const called = trees.flatMap((tree) => [...callsIn(tree).map((call) => call.name), ...operatorsIn(tree)]);
      const casts = nodesOf(trees, "TypeCast").flatMap((cast) => nameParts(cast.typeName?.names));
      const asked = {
        ranges: newRanges(names.map(qualifiedName)),
        words: newWords(mentions),
        routines: newRoutines([...called, ...mentions]),
        types: newTypes([...casts, ...called, ...mentions]),
      };
      if (Object.values(asked).flat().length === 0) return catalogue;
      const hasCalls = trees.some((tree) => callsIn(tree).length > 0);
      const plain = trees === statements && plainCatalogueSql(asked.ranges, asked.routines, { hasCalls });
      const found =
        (plain && (await gateway.catalogue<Found | null>(plain, "live"))) ||
        (await gateway.catalogue<Found>(catalogueSql(asked), "live"));
      const tables = found.relations.map((row) => catalogue.#add(row));
      for (const table of tables)
        if (table.definition) catalogue.views.set(table, (await parse(table.definition)).tree);
      catalogue.functions.push(...found.functions);
      catalogue.hooks.push(...found.hooks);
      trees = tables.flatMap((table) => catalogue.views.get(table) ?? []);
      mentions = [
        ...found.functions.flatMap(({ source }) => namesIn(source ?? "")),
        ...found.hooks.map((hook) => hook.calls),
      ];
    }
  }

  #add({ schema, name, kind, rows, definition, exact, visible, line, columns }: RelationRow): Table {
    const table = { ...bareTable(schema, name), rows, definition: definition ?? undefined };
    if (kind === "v" || kind === "f") table.kind = kind === "v" ? "view" : "foreign table";
    table.columns = (columns ?? []).map(([name, type, generatedAs, ids]): LiveColumn => {
      const family = /^(jsonb?|hstore)(\[\])?$/.test(type) ? "json" : "other";
      const unused = { notNull: false, hasDefault: false, comment: undefined, labels: undefined };
      const from = namesIn(generatedAs ?? "");
      return {
        name,
        type,
        baseType: type,
        family,
        generated: !!generatedAs,
        ...unused,
        table,
        tables: line,
        ids,
        from,
      };
    });
    (exact ? this.named : this.mentioned).push(table);
    // An attached table comes first, and hides one of its name.
    for (const key of [`${schema}\0${name}`, ...(visible ? [`\0${name}`] : [])]) {
      if (!this.#byName.has(key)) this.#byName.set(key, table);
    }
    return table;
  }
}

/** Whatever in a function's body could be a name. Strings and comments are not told apart, which only adds to it. */
export function namesIn(source: string): string[] {
  const bare = source.match(/[A-Za-z_\P{ASCII}][\w$\P{ASCII}]*|[-+*/<>=~!@#%^&|`?]+/gu) ?? [];
  const folded = bare.map((word) => word.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase()));
  const betweenDollars = folded.flatMap((word) => word.split("$"));
  const quoted = [...source.matchAll(/"((?:[^"]|"")+)"/g)].map(([, name = ""]) => name.replaceAll('""', '"'));
  return [...new Set([...folded, ...betweenDollars, ...quoted, ...source.split('"')])].filter(
    (name) => name && name.length < 200,
  );
}

function onceEach(): (names: string[]) => string[] {
  const seen = new Set<string>();
  return (names) => names.filter((name) => seen.size < seen.add(name).size);
}

/** A `check` is a domain's constraint or a table's policy. It gives no value, but can raise an error or set a setting. */
interface Hook {
  kind: "operator" | "cast" | "check";
  name: string;
  calls: string;
}

type ColumnRow = [name: string, type: string, generatedAs: string | null, ids: string[]];

interface RelationRow extends Pick<Table, "schema" | "name" | "rows"> {
  kind: string;
  definition?: string | null;
  /** Whether a query names it, rather than a function's body. */
  exact: boolean;
  visible: boolean;
  /** Its own full name, and those of the tables that it inherits from. */
  line: string[];
  columns: ColumnRow[] | null;
}

interface Found {
  relations: RelationRow[];
  functions: FunctionEntry[];
  hooks: Hook[];
}

function catalogueSql(asked: Record<"ranges" | "words" | "routines" | "types", string[]>): string {
  const list = (names: string[]): string => `ARRAY[${names.map(quoteText).join(", ")}]::text[]`;
  return `
    WITH RECURSIVE wanted AS (
      SELECT true AS exact, to_regclass(asked)::oid AS oid FROM unnest(${list(asked.ranges)}) AS asked
      UNION ALL
      SELECT false, oid FROM pg_catalog.pg_class
      WHERE relname = ANY (${list(asked.words)}::name[]) AND relkind IN ('r', 'p', 'v', 'm', 'f', 't')
    ), ancestors AS (
      SELECT oid AS heir, oid FROM wanted
      UNION SELECT a.heir, i.inhparent FROM ancestors a JOIN pg_catalog.pg_inherits i ON i.inhrelid = a.oid
    ), relations AS (
      SELECT exact, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.reltuples AS rows,
        pg_table_is_visible(c.oid) AS visible,
        CASE WHEN c.relkind IN ('v', 'm') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
          THEN pg_get_viewdef(c.oid) END AS definition,
        ARRAY(SELECT s.nspname || '.' || p.relname FROM ancestors JOIN pg_catalog.pg_class p USING (oid)
              JOIN pg_catalog.pg_namespace s ON s.oid = p.relnamespace WHERE heir = c.oid) AS line,
        (SELECT json_agg(json_build_array(a.attname, format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL),
           (SELECT pg_get_expr(d.adbin, d.adrelid) FROM pg_catalog.pg_attrdef d
            WHERE a.attgenerated <> '' AND d.adrelid = c.oid AND d.adnum = a.attnum),
           ARRAY(SELECT same.attrelid || '.' || same.attnum FROM ancestors JOIN pg_catalog.pg_attribute same
                 ON same.attrelid = ancestors.oid AND same.attname = a.attname WHERE heir = c.oid)) ORDER BY a.attnum)
         FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
         WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns
      FROM wanted JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    ), types AS (
      -- The user's own types that values here may have, with those that they are made of.
      SELECT oid FROM (
        SELECT oid FROM pg_catalog.pg_type WHERE typname = ANY (${list(asked.types)}::name[])
        UNION SELECT reltype FROM pg_catalog.pg_class JOIN wanted USING (oid)
        UNION SELECT unnest(proargtypes::oid[] || proallargtypes || prorettype) FROM pg_catalog.pg_proc
        WHERE proname = ANY (${list(asked.routines)}::name[])) found WHERE oid >= ${FIRST_USER_OID}
      UNION
      SELECT part FROM types JOIN pg_catalog.pg_type t USING (oid), unnest(ARRAY[t.typelem, t.typbasetype]
        || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid)) part WHERE part >= ${FIRST_USER_OID}
    ), hooks (kind, name, callee) AS (
      SELECT 'operator', oprname, oprcode::oid FROM pg_catalog.pg_operator
      WHERE oprname = ANY (${list(asked.routines)}::name[]) AND oid >= ${FIRST_USER_OID}
      UNION
      SELECT 'cast', '', castfunc FROM pg_catalog.pg_cast WHERE oid >= ${FIRST_USER_OID} AND (
        EXISTS (SELECT FROM types WHERE oid IN (castsource, casttarget)) OR greatest(castsource, casttarget) < ${FIRST_USER_OID})
      UNION
      SELECT 'check', '', coalesce(o.oprcode::oid, d.refobjid) FROM (
        SELECT tableoid, oid FROM pg_catalog.pg_constraint WHERE contypid IN (SELECT oid FROM types)
        UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_policy WHERE polrelid IN (SELECT oid FROM wanted)) k
      JOIN pg_catalog.pg_depend d ON d.classid = k.tableoid AND d.objid = k.oid
        AND d.refclassid IN ('pg_catalog.pg_proc'::regclass, 'pg_catalog.pg_operator'::regclass)
      LEFT JOIN pg_catalog.pg_operator o ON d.refclassid = o.tableoid AND o.oid = d.refobjid
    )
    SELECT json_build_object('live', json_build_object(
      'relations', (SELECT coalesce(json_agg(relations), '[]') FROM relations),
      'functions', (${lookupSql(asked.routines)})::json -> 'functions',
      'hooks', (SELECT coalesce(json_agg(h), '[]') FROM (
        SELECT kind, name, proname AS calls FROM hooks JOIN pg_catalog.pg_proc p ON p.oid = callee) h)
    ))::text`;
}
