import { createHash } from "node:crypto";
import { messageOf, StorageError } from "../errors.js";
import type { SessionKey, SessionSummary } from "./store.js";
import type { Turn } from "./turn.js";

const VERSION = 1;

/** A turn as either store keeps it. Each names its own session, so that it can be read alone. */
export interface TurnRecord extends SessionKey {
  version: number;
  turn: Turn;
}

/** JSON escapes NUL and lone surrogates, which neither UTF-8 nor PostgreSQL could hold. */
export function encode({ database, name }: SessionKey, turn: Turn, indent = 0): string {
  return JSON.stringify({ version: VERSION, database, name, turn } satisfies TurnRecord, null, indent);
}

/** `place` tells the user where the record is kept. */
export function decode(text: string, place: string): TurnRecord {
  let record: Partial<TurnRecord> | null = null;
  try {
    record = JSON.parse(text);
  } catch {
    // Reported below, like any other damage.
  }
  if (typeof record?.version === "number" && record.version > VERSION) {
    const message = `${place} was saved by a newer pgtalk, and is left as it is. Upgrade pgtalk to read it.`;
    throw new StorageError("session_too_new", message);
  }
  if (record?.version === VERSION && isText(record.database) && isText(record.name) && isTurn(record.turn)) {
    return record as TurnRecord;
  }
  const message = `${place} is damaged, and is left as it is. Mend or remove it to open the rest of its session.`;
  throw new StorageError("session_damaged", message);
}

/** A short stand-in for a name of any length, the same on file systems that ignore case. */
export function digest(name: string): string {
  return createHash("sha256").update(JSON.stringify(name)).digest("hex").slice(0, 20);
}

/** A session's line in a list. `known` is what the store can tell without reading the last turn. */
export async function summarise(
  known: Omit<SessionSummary, "lastQuestion">,
  last: () => TurnRecord | Promise<TurnRecord>,
): Promise<SessionSummary> {
  try {
    const { database, name, turn } = await last();
    return { database, name, turns: known.turns, at: turn.at, lastQuestion: turn.question };
  } catch (error) {
    return { ...known, lastQuestion: "", problem: messageOf(error) };
  }
}

export function newestFirst(sessions: SessionSummary[]): SessionSummary[] {
  return sessions.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at));
}

function isTurn(turn: Turn | undefined): boolean {
  if (!turn || ![turn.at, turn.kind, turn.question, turn.answer].every(isText)) return false;
  const isResult = (result: Turn["results"][number] | null): boolean =>
    isText(result?.sql) &&
    isList(result.columns, isText) &&
    isList(result.kinds, isText) &&
    isList(result.cells, (row) => isList(row, (cell) => cell === null || isText(cell)));
  return (
    !Number.isNaN(Date.parse(turn.at)) &&
    isList(turn.results, isResult) &&
    isList(turn.warnings, isText) &&
    typeof turn.usage?.calls === "number"
  );
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

function isList<T>(value: T[], isItem: (item: T) => boolean): boolean {
  return Array.isArray(value) && value.every(isItem);
}
