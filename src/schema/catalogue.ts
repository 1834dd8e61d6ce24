import { SqlExecutionError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { keysSql, OUTLINE_SQL, PARTS, type PartName, snapshotSql } from "./snapshot-query.js";

export type Id = string;
export type ColumnRow = [
  number: number,
  name: string,
  typeId: Id,
  type: string,
  notNull: boolean,
  generated: boolean,
  hasDefault: boolean,
  withModifier: string | null,
];
export type TableRow = [
  id: Id,
  schema: string,
  name: string,
  kind: string,
  visible: boolean,
  rows: number,
  rowSecurity: boolean,
  parent: Id | null,
  columns: ColumnRow[] | null,
];

/** What the server gave, before it is put together. Of the parts, any but the tables may be missing. */
export interface Catalogue {
  timeZone: string;
  searchPath: string[];
  tables: TableRow[];
  comments?: [Id, column: number, text: string][];
  types?: [Id, category: string, inner: Id, domainOver: string | null][];
  enums?: [Id, label: string][];
  uniques?: [Id, primary: boolean, number[]][];
  partialUniques?: [Id, number[], predicate: string | null][];
  foreignKeys?: [Id, number[], Id, number[], onDelete: string][];
  checks?: [Id, number[] | null, condition: string | null][];
  views?: [Id, definition: string | null, sources: Id[], policiesApply: boolean][];
  triggers?: [Id, name: string, flags: number, routine: string][];
  policies?: [Id, source: string][];
  statistics?: [Id, [column: string, withChildren: boolean, distinct: boolean][] | null][];
  extensionSchemas?: [name: string][];
  locked?: [Id][];
  /** What could not be read and why, a sentence for each part. */
  lost?: string[];
}

const NAMES = Object.keys(PARTS) as PartName[];
/** Enough to find a few faults among 100,000 entries. Past that, what is not yet read of the part is lost. */
const MOST_PIECES = 120;

/** Reads all in one statement. If that fails, it reads each part in ever smaller pieces, so that a fault costs only itself. */
export async function readCatalogue(gateway: Gateway): Promise<Catalogue> {
  const whole = await attempt<Catalogue>(gateway, snapshotSql(NAMES), "snapshot");
  if (!(whole instanceof SqlExecutionError)) return whole;

  const session = await gateway.catalogue<Catalogue>(snapshotSql([]), "snapshot");
  const lost: string[] = [];
  for (const name of NAMES) {
    const { entries, fault } = await readPart(gateway, name);
    if (fault && name === "tables" && entries.length === 0) throw fault;
    const what = name.replace(/[A-Z]/, (letter) => ` ${letter.toLowerCase()}`);
    if (fault)
      lost.push(`${entries.length > 0 ? "Some of the" : "The"} schema's ${what} could not be read: ${fault.message}`);
    Object.assign(session, { [name]: entries });
  }
  return { ...session, lost };
}

export function readOutline(gateway: Gateway): Promise<Catalogue> {
  return gateway.catalogue<Catalogue>(OUTLINE_SQL, "snapshot");
}

async function readPart(gateway: Gateway, name: PartName): Promise<{ entries: unknown[]; fault?: SqlExecutionError }> {
  const read = (range?: [number, number]) => attempt<Catalogue>(gateway, snapshotSql([name], range), "snapshot");
  const whole = await read();
  if (!(whole instanceof SqlExecutionError)) return { entries: whole[name] ?? [] };

  const keys = await attempt<number[]>(gateway, keysSql(name), "keys");
  const waiting = keys instanceof SqlExecutionError ? [] : halves(keys);
  const pieces: unknown[][] = [];
  for (const [count, some] of waiting.entries()) {
    if (count === MOST_PIECES) break;
    const piece = await read([Number(some[0]), Number(some.at(-1))]);
    if (piece instanceof SqlExecutionError) waiting.push(...halves(some));
    else pieces.push(piece[name] ?? []);
  }
  return { entries: pieces.flat(), fault: whole };
}

function halves(keys: number[]): number[][] {
  return keys.length < 2 ? [] : [keys.slice(0, keys.length >> 1), keys.slice(keys.length >> 1)];
}

/** Gives the server's refusal as a value. Running out of time is thrown, since every further try would take as long. */
function attempt<T>(gateway: Gateway, sql: string, key: string): Promise<T | SqlExecutionError> {
  return gateway.catalogue<T>(sql, key).catch((error) => {
    if (error instanceof SqlExecutionError && !error.code.endsWith("_timeout")) return error;
    throw error;
  });
}
