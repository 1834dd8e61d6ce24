import { SqlExecutionError, StorageError } from "../errors.js";
import type { Command, Outcome } from "../gateway/driver.js";
import type { Tables } from "./postgres-tables.js";
import { decode, digest, encode, newestFirst, summarise } from "./record.js";
import type { SessionKey, SessionStore } from "./store.js";
import type { Turn } from "./turn.js";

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

/** A row for each turn, in the table `pgtalk.turns`. */
export function postgresSessions(tables: Tables): SessionStore {
  const placeOf = (id: string): string => `Row ${id} of pgtalk.turns in ${tables.label}`;
  const keysOf = (key: SessionKey): string[] => [digest(key.database), digest(key.name)];
  const run = (command: Command): Promise<Outcome> =>
    tables.run(command).catch((cause: unknown) => {
      if (!(cause instanceof SqlExecutionError)) throw cause;
      const message = `The sessions in ${tables.label} cannot be used: ${cause.message}`;
      throw new StorageError("store_failed", message, { cause });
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
    close: () => tables.close(),
  };
}
