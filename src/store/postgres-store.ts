import { SqlExecutionError, StorageError } from "../errors.js";
import { connect, gatewayFor } from "../gateway/database.js";
import type { Command, Outcome, Transaction } from "../gateway/driver.js";
import { CEILINGS } from "../gateway/limits.js";
import { decode, digest, encode, newestFirst, summarise } from "./record.js";
import type { SessionKey, SessionStore } from "./store.js";
import type { Turn } from "./turn.js";

// `database` and `name` are for people. Sessions are found by the digests, which fit an index whatever the name.
const CREATE_TABLE = `
  CREATE TABLE IF NOT EXISTS pgtalk.turns (
    database_key text NOT NULL,
    name_key text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    saved_at timestamptz NOT NULL DEFAULT now(),
    database text NOT NULL,
    name text NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (database_key, name_key, id)
  )`;

const APPEND = "INSERT INTO pgtalk.turns (database_key, name_key, database, name, record) VALUES ($1, $2, $3, $4, $5)";
const DELETE = "DELETE FROM pgtalk.turns WHERE database_key = $1 AND name_key = $2";

// In pages, since a whole day's results may be more than one statement can return.
const PAGE = 25;
const LOAD = `
  SELECT id, record FROM pgtalk.turns
  WHERE database_key = $1 AND name_key = $2 AND id > $3
  ORDER BY id LIMIT ${PAGE}`;

const LIST = `
  SELECT id, record, database, name, turns, extract(epoch FROM saved_at) * 1000
  FROM (
    SELECT database_key, name_key, max(id) AS id, count(*) AS turns FROM pgtalk.turns
    WHERE $1::text IS NULL OR database_key = $1
    GROUP BY database_key, name_key
  ) AS sessions
  JOIN pgtalk.turns USING (database_key, name_key, id)`;

/** A row for each turn, in the table `pgtalk.turns`, which is made on first use. */
export async function postgresStore(connection: string): Promise<SessionStore> {
  const database = await connect(connection);
  const gateway = gatewayFor(database, { maxBytes: CEILINGS.maxBytes });
  const placeOf = (id: string): string => `Row ${id} of pgtalk.turns in ${gateway.label}`;
  const keysOf = (key: SessionKey): string[] => [digest(key.database), digest(key.name)];

  const transact = <T>(work: (tx: Transaction) => Promise<T>): Promise<T> =>
    gateway
      .transaction(async (tx) => {
        const result = await work(tx);
        await tx.commit();
        return result;
      })
      .catch((cause: unknown) => {
        if (!(cause instanceof SqlExecutionError)) throw cause;
        const message = `The sessions in ${gateway.label} cannot be used: ${cause.message}`;
        throw new StorageError("store_failed", message, { cause });
      });
  const run = (command: Command): Promise<Outcome> => transact(async (tx) => (await tx.run(command))[0] as Outcome);

  await transact(prepare).catch(async (error: unknown) => {
    await database.close();
    throw error;
  });

  return {
    async load(key) {
      const turns: Turn[] = [];
      for (let after = "0"; ; ) {
        const page = (await run({ sql: LOAD, values: [...keysOf(key), after] })).cells as [string, string][];
        for (const [id, record] of page) {
          turns.push(decode(record, placeOf(id)).turn);
          after = id;
        }
        if (page.length < PAGE) return turns;
      }
    },

    async append(key, turn) {
      const readable = [key.database, key.name].map((text) => text.replaceAll("\0", ""));
      await run({ sql: APPEND, values: [...keysOf(key), ...readable, encode(key, turn)] });
    },

    async list(about) {
      const { cells } = await run({ sql: LIST, values: [about === undefined ? null : digest(about)] });
      const sessions = (cells as string[][]).map(([id = "", record = "", database = "", name = "", turns, savedAt]) => {
        const known = { database, name, turns: Number(turns), at: new Date(Number(savedAt)).toISOString() };
        return summarise(known, () => decode(record, placeOf(id)));
      });
      return newestFirst(await Promise.all(sessions));
    },

    delete: async (key) => (await run({ sql: DELETE, values: keysOf(key) })).count > 0,
    close: () => database.close(),
  };
}

/** Even IF NOT EXISTS needs the right to create, and fails in a race: so look first, and take turns. */
async function prepare(tx: Transaction): Promise<void> {
  const [found] = await tx.run({ sql: "SELECT to_regnamespace('pgtalk'), to_regclass('pgtalk.turns')" });
  const [schema, table] = found?.cells[0] ?? [];
  if (table) return;
  await tx.run(
    { sql: "SELECT pg_advisory_xact_lock(hashtext('pgtalk.turns'))" },
    ...(schema ? [] : [{ sql: "CREATE SCHEMA IF NOT EXISTS pgtalk" }]),
    { sql: CREATE_TABLE },
  );
}
