import { SqlExecutionError, StorageError } from "../errors.js";
import type { Command, Outcome } from "../gateway/driver.js";
import { type DocumentGroup, type DocumentKey, type Documents, type DocumentText, documentsOn } from "./documents.js";
import { NO_RIGHT, NO_TABLE, type Tables, withAdvice } from "./postgres-tables.js";
import { digest } from "./record.js";

/** What the team's own roles may read and write. Every other kind is the server's alone, under row security. */
const TEAM_KINDS = new Set(["report"]);
const [TEAM_TABLE, SERVER_TABLE] = ["pgtalk.documents", "pgtalk.server_documents"];

const GROUP = "kind = $1 AND scope_key = $2";
const KEY = `${GROUP} AND name_key = $3`;
// By the store's clock, on which all machines agree.
const LIVE = "expires_at > statement_timestamp()";
// Row security would hide a document in silence, and an ended login would pass for a good one. Now it is an error.
const UNFILTERED: Command = { sql: "SELECT set_config('row_security', 'off', true)" };

/** A row for each document. */
export function postgresDocuments(tables: Tables): Documents {
  const tableOf = ({ kind }: DocumentGroup): string => (TEAM_KINDS.has(kind) ? TEAM_TABLE : SERVER_TABLE);
  const valuesOf = ({ kind, scope, name }: DocumentKey): string[] => [kind, digest(scope), digest(name)];
  const select = (group: DocumentGroup, where: string, values: string[]): Command => ({
    sql: `SELECT name_key, record FROM ${tableOf(group)} WHERE ${where} AND ${LIVE}`,
    values,
  });
  const textsIn = (group: DocumentGroup, outcome: Outcome | undefined): DocumentText[] =>
    ((outcome?.cells ?? []) as [string, string][]).map(([nameKey, text]) => ({
      text,
      place: `The ${group.kind} with name_key ${nameKey} in ${tableOf(group)} at ${tables.label}`,
    }));
  const read = async (group: DocumentGroup, where: string, values: string[]): Promise<DocumentText[]> => {
    const outcome = await tables
      .transact(async (tx) => (await tx.run(UNFILTERED, select(group, where, values)))[1])
      .catch((error) => (error.sqlstate === NO_TABLE ? undefined : refused(group, error)));
    return textsIn(group, outcome);
  };

  return documentsOn({
    shared: true,
    place: tables.label,
    read: async (key) => (await read(key, KEY, valuesOf(key)))[0],
    readAll: (group) => read(group, GROUP, [group.kind, digest(group.scope)]),

    locked: (key, work) =>
      tables.transact((tx) => {
        const [table, values] = [tableOf(key), valuesOf(key)];
        // FOR UPDATE would not lock a row that is yet to be made.
        const lock = { sql: "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", values: [`pgtalk ${values}`] };
        const run = async (command: Command): Promise<Outcome | undefined> =>
          (await tx.run(lock, command).catch((error) => refused(key, error)))[1];
        const upsert = `
          INSERT INTO ${table} (kind, scope_key, name_key, record, expires_at)
          VALUES ($1, $2, $3, $4, coalesce(statement_timestamp() + $5::float8 * interval '1 ms', 'infinity'))
          ON CONFLICT (kind, scope_key, name_key) DO UPDATE SET record = excluded.record, expires_at = excluded.expires_at`;
        const remove = `DELETE FROM ${table} WHERE ${KEY} RETURNING ${LIVE}`;
        return work({
          read: async () => textsIn(key, await run(select(key, KEY, values)))[0],
          remove: async () => (await run({ sql: remove, values }))?.cells[0]?.[0] === "t",
          async write(text, ttlMs) {
            await run({ sql: upsert, values: [...values, text, ttlMs?.toString() ?? null] });
          },
        });
      }),

    async sweep() {
      for (const table of [SERVER_TABLE, TEAM_TABLE])
        await tables.run({ sql: `DELETE FROM ${table} WHERE NOT ${LIVE}` });
    },
  });
}

function refused({ kind }: DocumentGroup, cause: unknown): never {
  if (TEAM_KINDS.has(kind) || !(cause instanceof SqlExecutionError) || cause.sqlstate !== NO_RIGHT) withAdvice(cause);
  const advice = `Only its owner may use it: ALTER TABLE ${SERVER_TABLE} OWNER TO the role in the server's --store.`;
  throw new StorageError("store_failed", `${cause.message}. ${advice}`, { cause });
}
