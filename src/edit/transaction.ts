import { EditError, SqlExecutionError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import { CEILINGS } from "../gateway/limits.js";

export type Settings = Record<string, string>;

/** Who acts, and under what. */
export interface Actor {
  role: string;
  login: string;
  settings: Settings;
  /** The backend's process id, and the client's address and port. */
  connection: string[];
  /** The server's clock, as a date and in seconds. */
  today: string;
  epoch: number;
}

/** A value's text means the same again only under these. The gateway fixes the date style and the digits of floats. */
export const VALUE_SETTINGS = ["TimeZone", "IntervalStyle", "bytea_output", "lc_monetary"];
/** The path decides how the name of a type is printed. */
const SETTINGS = [...VALUE_SETTINGS, "search_path"];
const TRIES = 3;

/** One snapshot for all that an edit reads, so that a row which someone else changes meanwhile is an error. */
export function editing<T>(gateway: Gateway, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return gateway.with({ maxBytes: CEILINGS.maxBytes }).transaction(work, "REPEATABLE READ");
}

/** For work that commits nothing, and so can simply be tried again if another writer gets in its way. */
export async function trying<T>(gateway: Gateway, code: string, work: (tx: Transaction) => Promise<T>): Promise<T> {
  for (let left = TRIES - 1; ; left--) {
    try {
      return await editing(gateway, work);
    } catch (error) {
      if (!isRace(error)) throw error;
      if (left === 0) throw raced(code, error);
    }
  }
}

/** A serialization failure or a deadlock. */
export function isRace(error: unknown): boolean {
  return error instanceof SqlExecutionError && /^40(001|P01)$/.test(error.sqlstate ?? "");
}

export function raced(code: string, cause: unknown): EditError {
  const message = "Someone else was changing the same rows at that moment, so nothing was changed. Try again.";
  return new EditError(code, message, { cause });
}

/** Runs `work` under a savepoint, and takes it back whether or not it fails. */
export async function rolledBack<T>(tx: Transaction, work: () => Promise<T>): Promise<T> {
  await tx.run({ sql: "SAVEPOINT trial" });
  const back = (): Promise<unknown> => tx.run({ sql: "ROLLBACK TO trial" }, { sql: "RELEASE trial" });
  const result = await work().catch(async (error) => {
    // The first error is the one to report: if the connection is gone, this fails too.
    await back().catch(() => {});
    throw error;
  });
  await back();
  return result;
}

export async function actorOf(tx: Transaction): Promise<Actor> {
  const [outcome] = await tx.run({
    sql: `SELECT current_user, session_user, current_date, extract(epoch FROM now()),
      concat_ws(' ', pg_backend_pid(), host(inet_client_addr()), inet_client_port()),
      ${SETTINGS.map((name) => `current_setting('${name}')`)}`,
  });
  const [role = "", login = "", today = "", epoch, connection = "", ...values] = (outcome?.cells[0] ?? []) as string[];
  const settings = Object.fromEntries(SETTINGS.map((name, at) => [name, values[at] ?? ""]));
  return { role, login, settings, connection: connection.split(" "), today, epoch: Number(epoch) };
}

/** Stored settings come from a file or a table, so only those of `names` are taken. */
export function pickSettings(stored: Settings, names = SETTINGS): Settings {
  return Object.fromEntries(Object.entries(stored).filter(([name]) => names.includes(name)));
}

export async function adoptSettings(tx: Transaction, settings: Settings): Promise<void> {
  const commands = Object.entries(settings).map((values) => ({
    sql: "SELECT pg_catalog.set_config($1, $2, true)",
    values,
  }));
  if (commands.length > 0) await tx.run(...commands);
}
