import { type Conversation, converse } from "../agent/conversation.js";
import type { Settings } from "../config/settings.js";
import { UsageError } from "../errors.js";
import { serverEndpoint } from "../gateway/connection/server.js";
import { type Database, openDatabase } from "../gateway/database.js";
import type { SessionStore } from "../store/store.js";
import type { Context } from "./context.js";
import { showStatus } from "./screen.js";

export function namesDatabase({ demo, dbUrl }: Settings): boolean {
  return demo || dbUrl !== undefined;
}

/** What sessions call the database that the settings name. Nothing is opened. */
export async function databaseLabel({ demo, dbUrl }: Settings): Promise<string> {
  return demo ? "demo" : (await serverEndpoint(dbUrl)).label;
}

/** Opens the database that the settings name, or the demo, for the length of `work`. */
export async function withDatabase<T>(context: Context, work: (database: Database) => Promise<T>): Promise<T> {
  const { settings, signal, onEvent } = context;
  if (!namesDatabase(settings)) {
    const advice = "Give --db-url, set DATABASE_URL or run pgtalk config; or try pgtalk on a sample shop with --demo.";
    throw new UsageError("no_database", `No database is named. ${advice}`);
  }
  showStatus("Connecting");
  const endpoint = settings.demo
    ? await (await import("../demo/demo.js")).demoEndpoint((text) => onEvent({ type: "notice", text }))
    : await serverEndpoint(settings.dbUrl);
  const database = await openDatabase(endpoint, signal);
  try {
    return await work(database);
  } finally {
    await database.close();
  }
}

export async function withStore<T>({ settings }: Context, work: (store: SessionStore) => Promise<T>): Promise<T> {
  const store = await (await import("../store/open.js")).openStore(settings.store);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

/** The conversation of a single command: with `--session` it continues and saves that one, and else stores nothing. */
export function withConversation<T>(
  context: Context,
  work: (conversation: Conversation, database: Database) => Promise<T>,
): Promise<T> {
  const { session } = context.settings;
  return withDatabase(context, async (database) => {
    if (session === undefined) return work(await converse(database), database);
    const key = { session, database: await databaseLabel(context.settings) };
    return withStore(context, async (store) => work(await converse(database, { store, ...key }), database));
  });
}
