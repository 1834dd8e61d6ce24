import { databaseLabel } from "../../app/database.js";
import { UsageError } from "../../errors.js";
import { withoutUser } from "../../gateway/connection/connection-string.js";
import { EndedLogins } from "../../server/login/ended.js";
import type { Context } from "../context.js";
import { namesDatabase, withStore } from "../database.js";
import { printJson, tell } from "../screen.js";

/** Ends logins to the servers that have this database and this store. */
export async function logout(context: Context, name: string | undefined, { all = false }): Promise<void> {
  if (all === (name !== undefined) || name === "") {
    throw new UsageError("wrong_usage", "Name the person whose logins are to end, or give --all for everyone's.");
  }
  if (!namesDatabase(context.settings)) {
    throw new UsageError("no_database", "No database is named. Give the --db-url and --store that pgtalk serve has.");
  }
  const database = withoutUser(await databaseLabel(context.settings));
  await withStore(context, ({ documents }) => new EndedLogins(documents, database).endAll({ name }));
  if (context.json) return printJson({ database, ended: name === undefined ? { all } : { name } });
  const servers = context.settings.store === undefined ? "this user's servers that have no --store" : "this --store";
  tell(`Ended every login${name === undefined ? "" : ` of ${name}`} to ${database}, on ${servers}.`);
}
