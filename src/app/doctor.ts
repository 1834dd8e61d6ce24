import { requireSnapshot } from "../agent/context.js";
import { isSqlError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { readNotes } from "../notes/notes.js";
import type { SessionStore } from "../store/store.js";
import { counted } from "../words.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

export type Status = "ok" | "warn" | "fail";
export type Verdict = [status: Status, detail: string];

const ROLE_SQL = `
  SELECT current_user, rolsuper, (
    SELECT count(*) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
      AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(c.oid, 'INSERT, UPDATE')))
  FROM pg_catalog.pg_roles WHERE rolname = current_user`;

export async function checkVersion(gateway: Gateway): Promise<Verdict> {
  const { cells } = await gateway.read("SELECT current_setting('server_version'), pg_is_in_recovery()");
  const [version, standby] = cells[0] ?? [];
  return ["ok", `PostgreSQL ${version}${standby === "t" ? ", a standby" : ""}.`];
}

export async function checkRole(gateway: Gateway): Promise<Verdict> {
  const [role, superuser, writable] = (await gateway.with({ tables: ["pg_catalog.*"] }).read(ROLE_SQL)).cells[0] ?? [];
  if (superuser === "t") return ["warn", `${role} is a superuser. A role with few privileges is the real boundary.`];
  return ["ok", `${role} ${writable === "0" ? "can only read" : `can change ${counted(Number(writable), "table")}`}.`];
}

export async function checkSchema(session: Session, options: QueryOptions): Promise<Verdict> {
  const context = await session.context({ ...options, notes: undefined, onEvent: undefined });
  const { privacy } = context;
  const { tables, lost } = requireSnapshot(context);
  if (tables.length === 0) return ["warn", "This role can read no table."];
  const hidden = tables.flatMap((table) => table.columns.filter((column) => privacy.isPrivate(table, column)));
  const kept = privacy.noRows ? "no stored value reaches the model" : counted(hidden.length, "private column");
  return [lost.length > 0 ? "warn" : "ok", [`${counted(tables.length, "table")}; ${kept}.`, ...lost].join("\n")];
}

/** Saved SQL is planned, and never run. */
export async function checkNotes(gateway: Gateway, path: string): Promise<Verdict> {
  const { always, definitions, examples } = await readNotes(path);
  const problems: string[] = [];
  for (const { question, sql } of examples) {
    try {
      await gateway.plan(await gateway.admit(sql));
    } catch (error) {
      if (!isSqlError(error)) throw error;
      problems.push(`The SQL for "${question}" no longer fits: ${error.message}`);
    }
  }
  const rules = always.length > 0 ? `${counted(always.length, "rule")}, ` : "";
  const held = `${path} has ${rules}${counted(definitions.length, "definition")} and ${counted(examples.length, "example")}.`;
  return [problems.length > 0 ? "fail" : "ok", [held, ...problems].join("\n")];
}

export async function checkSessions(store: SessionStore): Promise<Verdict> {
  const sessions = await store.list();
  const problems = sessions.flatMap(({ problem }) => problem ?? []);
  return [
    problems.length > 0 ? "warn" : "ok",
    [`${counted(sessions.length, "session")} saved.`, ...problems].join("\n"),
  ];
}
