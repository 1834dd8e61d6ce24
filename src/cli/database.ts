import { databaseLabel, openChosen, withPassword } from "../app/database.js";
import { Session } from "../app/session.js";
import type { Settings } from "../config/settings.js";
import { ConnectionError, UsageError } from "../errors.js";
import type { Database } from "../gateway/database.js";
import type { Store } from "../store/store.js";
import type { Context } from "./context.js";
import type { AskPassword } from "./password.js";
import { showStatus } from "./screen.js";

export function namesDatabase({ demo, dbUrl }: Settings): boolean {
  return demo || dbUrl !== undefined;
}

/** Opens the database that the settings name, or the demo, for the length of `work`. */
export async function withDatabase<T>(context: Context, work: (database: Database) => Promise<T>): Promise<T> {
  const { settings, askPassword, onEvent, signal } = context;
  if (!namesDatabase(settings)) {
    const advice = "Give --db-url, set DATABASE_URL or run pgtalk config; or try pgtalk on a sample shop with --demo.";
    throw new UsageError("no_database", `No database is named. ${advice}`);
  }
  showStatus("Connecting");
  const database = await openWithPassword(settings.dbUrl, askPassword, (dbUrl) =>
    openChosen({ ...settings, dbUrl }, { onEvent, signal }),
  );
  try {
    return await work(database);
  } finally {
    await database.close();
  }
}

export async function withStore<T>({ settings, askPassword }: Context, work: (store: Store) => Promise<T>): Promise<T> {
  const store = await openWithPassword(settings.store, askPassword, (await import("../store/open.js")).openStore);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** The session of a single command: with `--session` it continues and saves that one, and else stores nothing. */
export function withSession<T>(context: Context, work: (session: Session) => Promise<T>): Promise<T> {
  const { session } = context.settings;
  return withDatabase(context, async (database) => {
    if (session === undefined) return work(await Session.open(database));
    const key = { session, database: await databaseLabel(context.settings) };
    return withStore(context, async (store) => work(await Session.open(database, { store, ...key })));
  });
}

/** The same for a command that needs the journal or the proposals, which `--store` holds even with no `--session`. */
export function withEditSession<T>(context: Context, work: (session: Session) => Promise<T>): Promise<T> {
  const { session, store } = context.settings;
  if (session !== undefined || store === undefined) return withSession(context, work);
  return withDatabase(context, (database) =>
    withStore(context, async (store) => work(await Session.open(database, { store }, { saved: false }))),
  );
}

/** The connections with the passwords that worked, so that a command which opens one twice asks once. */
const completed = new Map<string, string>();

/** Opens a connection. If the server wants a password and none is found, it asks for one and tries once more. */
async function openWithPassword<T>(
  connection: string | undefined,
  ask: AskPassword | undefined,
  open: (connection: string | undefined) => Promise<T>,
): Promise<T> {
  if (connection === undefined) return open(connection);
  try {
    return await open(completed.get(connection) ?? connection);
  } catch (error) {
    if (!(error instanceof ConnectionError && error.code === "password_required")) throw error;
    const password = await ask?.(await databaseLabel({ demo: false, dbUrl: connection }));
    if (!password) throw error;
    const opened = await open(withPassword(connection, password));
    completed.set(connection, withPassword(connection, password));
    return opened;
  }
}
