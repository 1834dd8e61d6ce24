import { quoteName } from "../../src/sql/quote.js";
import { type Cursor, cursorAt, type TableReference } from "./statement.js";

export interface Table {
  schema: string;
  name: string;
  /** The name as SQL needs it: quoted, and with its schema unless the search path finds it. */
  ref: string;
  kind: string;
  columns: { name: string; type: string }[];
}

export interface Option {
  /** What is matched against the typed text. */
  label: string;
  /** What is written into the statement. */
  sql: string;
  detail?: string;
  /** Ranks it among options that match equally well. */
  boost?: number;
}

export type Completer = (sql: string, position: number) => (Cursor & { options: Option[] }) | undefined;

const KEYWORDS = `select,from,where,group by,order by,having,limit,offset,join,left join,on,using,as,and,or,not,in,is,null,
  is null,is not null,like,ilike,between,exists,distinct,case,when,then,else,end,asc,desc,nulls last,union,union all,
  with,over,partition by,filter,interval,true,false,current_date,insert into,values,update,set,delete from,returning`;
const FUNCTIONS = `count,sum,avg,min,max,round,coalesce,nullif,greatest,least,lower,upper,length,now,extract,date_trunc,
  to_char,string_agg,array_agg,row_number,rank,lag,lead,generate_series`;

const WORDS: Option[] = [
  ...KEYWORDS.split(/,\s*/).map((word) => ({ label: word.toUpperCase(), sql: word.toUpperCase(), boost: -1 })),
  ...FUNCTIONS.split(/,\s*/).map((name) => ({ label: name, sql: name, detail: "function", boost: -2 })),
];

/**
 * Offers the names that can stand at a position. lang-sql has completion of its own, but builds it in quadratic
 * time, offers no column without its table's name, and does not quote reserved words.
 */
export function completerFor(tables: Table[]): Completer {
  const byName = new Map<string, Table[]>();
  for (const table of tables) byName.set(table.name, [...(byName.get(table.name) ?? []), table]);
  const isOnPath = ({ name, ref }: Table): boolean => ref === name || ref === quoteName(name);
  const find = (path: string[]): Table | undefined => {
    const named = byName.get(path.at(-1) ?? "") ?? [];
    return path.length > 1 ? named.find(({ schema }) => schema === path.at(-2)) : named.find(isOnPath);
  };
  const everyTable = [
    ...tables.map((table) => ({
      label: table.name,
      sql: table.ref,
      ...(isOnPath(table) ? { detail: table.kind, boost: 1 } : { detail: `${table.kind} in ${table.schema}` }),
    })),
    ...[...new Set(tables.map(({ schema }) => schema))].filter(Boolean).map((name) => option(name, "schema", -1)),
  ];

  const optionsAt = ({ qualifiers, expects, tables: used, queries, quoted }: Cursor, typed: string): Option[] => {
    const [first] = qualifiers;
    if (first !== undefined) {
      const aliased = qualifiers.length === 1 ? used.find((one) => nameOf(one) === first) : undefined;
      const table = expects === "table" ? undefined : find(aliased?.path ?? qualifiers);
      if (table) return table.columns.map(({ name, type }) => option(name, type));
      const inSchema = qualifiers.length === 1 ? tables.filter(({ schema }) => schema === first) : [];
      return inSchema.map(({ name, kind }) => option(name, kind));
    }
    if (expects === "table") return [...queries.map((name) => option(name, "query", 2)), ...everyTable];
    const words = quoted ? [] : wordsFor(typed);
    if (expects === "alias") return words;
    const columns = used.flatMap((one) =>
      (find(one.path)?.columns ?? []).map((column) => ({ ...column, of: nameOf(one) })),
    );
    const owners = new Map<string, number>();
    for (const { name } of columns) owners.set(name, (owners.get(name) ?? 0) + 1);
    return [
      // A name that two tables share would be ambiguous alone.
      ...columns.map(({ name, type, of }) =>
        owners.get(name) === 1
          ? option(name, type, 2)
          : { ...option(name, `${type} in ${of}`, 2), sql: `${quoteName(of)}.${quoteName(name)}` },
      ),
      ...used.map((one) => option(nameOf(one), one.alias ? one.path.join(".") : "table", 1)),
      ...words,
    ];
  };

  return (sql, position) => {
    const cursor = cursorAt(sql, position);
    return cursor && { ...cursor, options: optionsAt(cursor, sql.slice(cursor.from, position)) };
  };
}

/** One or two letters are more often an alias, which Enter must not turn into a keyword. */
function wordsFor(typed: string): Option[] {
  if (typed.length === 1 || typed.length === 2) return [];
  return WORDS.filter(({ label }) => label.toLowerCase().startsWith(typed.toLowerCase()));
}

function option(name: string, detail: string, boost = 0): Option {
  return { label: name, sql: quoteName(name), detail, boost };
}

function nameOf({ alias, path }: TableReference): string {
  return alias ?? (path.at(-1) as string);
}
