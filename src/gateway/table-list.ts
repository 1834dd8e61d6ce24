import { SqlSafetyError, UsageError } from "../errors.js";
import { callsIn } from "../sql/calls.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { relationsIn } from "../sql/relations.js";

/** A table or view. It is `visible` if the search path finds it by its bare name. */
export interface NamedTable {
  schema: string | undefined;
  name: string;
  visible: boolean;
}

interface Entry {
  text: string;
  /** The spellings that it stands for. No schema means the search path, and no name the whole schema. */
  schema: string[] | undefined;
  name: string[] | undefined;
}

const PART = `"(?:[^"]|"")+"|[^".*]+`;
const ENTRY = new RegExp(String.raw`^(?:(${PART})\.)?(${PART}|(?<=\.)\*)$`);
/** These read whichever table or schema their argument names. */
export const READS_BY_NAME = /^(table|schema|database)_to_xml/;

/** The `tables` option: the only tables that may be shown or named. */
export class TableList {
  readonly #entries: Entry[];

  constructor(readonly given: string[]) {
    if (!Array.isArray(given)) throw invalid('tables must be a list of names, such as ["orders", "billing.*"].');
    this.#entries = given.map((text) => {
      const [, schema, name] = ENTRY.exec(typeof text === "string" ? text.trim() : "") ?? [];
      if (name === undefined) throw invalid(`Name a table as TABLE, SCHEMA.TABLE or SCHEMA.*, not "${text}".`);
      return { text, schema: schema ? spellings(schema) : undefined, name: name === "*" ? undefined : spellings(name) };
    });
  }

  has(table: NamedTable): boolean {
    return this.#entries.some((entry) => matches(entry, table));
  }

  /** The entries that name none of these tables, but for those of the system's own schemas. */
  unmatched(tables: NamedTable[]): string[] {
    return this.#entries
      .filter(({ schema }) => !schema?.some((name) => /^(pg_|information_schema$)/.test(name)))
      .flatMap((entry) => (tables.some((table) => matches(entry, table)) ? [] : entry.text));
  }

  /** Refuses a statement that names another table. The server is asked only where the answer hangs on the search path. */
  async check(tree: unknown, attached: string[], ask: (sql: string, key: string) => Promise<unknown>): Promise<void> {
    const reader = callsIn(tree).find(({ name }) => READS_BY_NAME.test(name));
    if (reader) throw new SqlSafetyError("function_refused", `${reader.name}() is refused: it can read any table.`);
    const doubtful = relationsIn(tree)
      .filter(({ schema, name }) => schema !== undefined || !attached.includes(name))
      .filter((table) => !this.has({ ...table, visible: table.schema === undefined }))
      .map(({ schema, name }) => (schema === undefined ? quoteName(name) : qualifiedName({ schema, name })));
    if (doubtful.length === 0) return;
    const found = (await ask(resolveSql(doubtful), "tables")) as (NamedTable | null)[];
    const refused = doubtful.find((_, index) => !found[index] || !this.has(found[index]));
    if (refused === undefined) return;
    throw new SqlSafetyError("statement_refused", `${refused} is not one of the tables that may be used here.`);
  }
}

function invalid(message: string): UsageError {
  return new UsageError("invalid_option", message);
}

/** Without quotes, `User` is also the `"User"` that an ORM made. */
function spellings(part: string): string[] {
  return part.startsWith('"') ? [part.slice(1, -1).replaceAll('""', '"')] : [part, part.toLowerCase()];
}

function matches({ schema, name }: Entry, table: NamedTable): boolean {
  const inSchema = schema ? table.schema !== undefined && schema.includes(table.schema) : table.visible;
  return inSchema && (name?.includes(table.name) ?? true);
}

function resolveSql(names: string[]): string {
  return `
    SELECT json_build_object('tables', json_agg((
      SELECT json_build_object('schema', n.nspname, 'name', c.relname, 'visible', pg_table_is_visible(c.oid))
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE c.oid = pg_catalog.to_regclass(given)) ORDER BY ordinality))::text
    FROM unnest(ARRAY[${names.map(quoteText).join(", ")}]) WITH ORDINALITY AS given`;
}
