import { createHash } from "node:crypto";
import { UsageError } from "../errors.js";
import { TableList } from "./table-list.js";

/**
 * Who is asking. These apply to every statement of a call, pgtalk's own included.
 *
 * @example
 * const tenant: Options = { role: "app", settings: { "app.account_id": 7 }, tables: ["orders", "reports.*"] };
 */
export interface ScopeOptions {
  /** Each transaction runs as this role, as after `SET LOCAL ROLE`. Needs a `Database`. */
  role?: string | undefined;
  /** Set for each transaction: a tenant's id, `search_path`, `TimeZone`. Needs a `Database`. */
  settings?: Record<string, string | number | bigint | boolean> | undefined;
  /** Only these tables and views are shown, and a statement that names another is refused. `schema.*` is a whole schema. */
  tables?: string[] | undefined;
}

export interface Scope {
  role: string | undefined;
  /** By names in lower case, as the server compares them. */
  settings: Record<string, string>;
  tables: TableList | undefined;
}

export const NO_SCOPE: Scope = { role: undefined, settings: {}, tables: undefined };

/**
 * The server's own settings that may be given. A list of the forbidden would be long and never whole: besides timeouts
 * and read-only mode, others turn off triggers, shrink planned costs, or change how statements and values are read.
 */
const ALLOWED =
  `search_path TimeZone application_name work_mem lc_monetary lc_numeric lc_time default_text_search_config
  max_parallel_workers_per_gather temp_file_limit row_security`.split(/\s+/);
const CUSTOM = /^[\p{L}_][\p{L}\d_$]*(\.[\p{L}_][\p{L}\d_$]*)+$/u;

/** Checks what was given, and lays it over `base`: settings one by one, so that a time zone does not drop a tenant's id. */
export function resolveScope({ role, settings, tables }: ScopeOptions, base: Scope = NO_SCOPE): Scope {
  return {
    role: role === undefined ? base.role : checkedRole(role),
    settings: settings === undefined ? base.settings : { ...base.settings, ...checkedSettings(settings) },
    tables: tables === undefined ? base.tables : new TableList(tables),
  };
}

/** The same for all who may see the same rows, and empty if nothing was set. It is safe to store. */
export function tenantOf({ role, settings }: Scope): string {
  const { timezone, application_name, work_mem, ...rest } = settings;
  if (role === undefined && Object.keys(rest).length === 0) return "";
  const text = JSON.stringify([role, Object.entries(rest).sort()]);
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

function refuse(message: string): never {
  throw new UsageError("invalid_option", message);
}

function checkedRole(role: unknown): string {
  if (typeof role !== "string" || role.trim() === "" || role.includes("\0")) refuse("role must be the name of a role.");
  if (role === "none") refuse('role cannot be "none", which PostgreSQL takes for the role that logged in.');
  return role;
}

function checkedSettings(settings: unknown): Record<string, string> {
  // A Map or a list has no entries of its own, and would leave a tenant's id unset.
  if (Object.prototype.toString.call(settings) !== "[object Object]") {
    refuse('settings must be an object, such as { "app.account_id": "7" }.');
  }
  const entries = Object.entries(settings as object).map(([given, value]) => {
    const name = given.toLowerCase();
    if (name === "role") refuse("role is not one of the settings. Give it as the role option, or with --role.");
    if (!CUSTOM.test(name) && !ALLOWED.some((allowed) => allowed.toLowerCase() === name)) {
      refuse(
        `The setting "${given}" is refused, so that pgtalk's own guards hold. You can set any name with a dot, such as app.account_id, and: ${ALLOWED.join(", ")}.`,
      );
    }
    const isValue = ["string", "bigint", "boolean"].includes(typeof value) || Number.isFinite(value);
    if (!isValue || String(value).includes("\0")) refuse(`The setting "${given}" must be text, a number or a boolean.`);
    // The server would take 'tenant \ud800' and 'tenant \ud801' for the same text.
    if (!String(value).isWellFormed()) refuse(`The setting "${given}" is not valid Unicode.`);
    return [name, String(value)];
  });
  return Object.fromEntries(entries);
}
