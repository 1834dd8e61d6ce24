import { StorageError } from "../errors.js";
import { type JournalBackend, type JournalStore, journalOn, type Subject } from "./journal.js";
import { NO_TABLE, type Tables, withAdvice } from "./postgres-tables.js";

const PAGE = 50;
/** A body is written as its edit runs, so a slow statement of the edit is a pause in this transaction. */
const BODY_TIMEOUT_MS = 3_600_000;

/** A row for each header, and for each part of a body. */
export function postgresJournal(tables: Tables, subject: Subject): JournalStore {
  const [headers, bodies] = [`pgtalk.${subject}`, `pgtalk.${subject}_bodies`];
  const place = `${headers} at ${tables.label}`;
  const page = `
    SELECT id, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), header FROM ${headers} h
    WHERE ($1::text IS NULL OR id = $1) AND (at, id) < ($2, $3)
      AND (NOT $4 OR (SELECT true FROM ${bodies} b WHERE (b.id, b.at, b.part) = (h.id, h.at, 0)))
    ORDER BY at DESC, id DESC LIMIT ${PAGE}`;
  const upsert = `
    INSERT INTO ${headers} (id, at, state, header) VALUES ($1, $2, $3, $4)
    ON CONFLICT (id, at) DO UPDATE SET state = $3, header = $4`;
  const replace = `UPDATE ${headers} SET state = $3, header = $4 WHERE id = $1 AND at = $2 AND state = $5`;
  const clear = `DELETE FROM ${bodies} WHERE id = $1 AND at = $2`;

  const backend: JournalBackend = {
    place,

    async *headers(wanted, { before: start, hasBody = false } = {}) {
      for (let before = [start?.at ?? "infinity", start?.id ?? ""]; ; ) {
        const { cells } = await tables
          .run({ sql: page, values: [wanted ?? null, ...before, `${hasBody}`] })
          .catch((error) => (error.sqlstate === NO_TABLE ? { cells: [] } : withAdvice(error)));
        for (const [id, at, text] of cells as [string, string, string][]) {
          yield { id, at, text, place: `${id} in ${place}` };
          before = [at, id];
        }
        if (cells.length < PAGE) return;
      }
    },

    async writeHeader(header, ifState) {
      const values = [header.id, header.at, header.state, JSON.stringify(header)];
      const command = ifState === undefined ? { sql: upsert, values } : { sql: replace, values: [...values, ifState] };
      await tables.run(command).catch(withAdvice);
    },

    writeChunks: ({ id, at }, chunks) =>
      tables.transact(async (tx) => {
        await tx.run({ sql: clear, values: [id, at] }).catch(withAdvice);
        let part = 0;
        for await (const chunk of chunks) {
          await tx.run({ sql: `INSERT INTO ${bodies} VALUES ($1, $2, $3, $4)`, values: [id, at, `${part++}`, chunk] });
        }
      }, BODY_TIMEOUT_MS),

    async *readChunks({ id, at }) {
      const sql = `SELECT lines FROM ${bodies} WHERE id = $1 AND at = $2 AND part = $3`;
      for (let part = 0; ; part++) {
        const chunk = (await tables.run({ sql, values: [id, at, `${part}`] })).cells[0]?.[0];
        if (typeof chunk === "string") yield chunk;
        else if (part > 0) return;
        else throw new StorageError("store_failed", `${bodies} has no rows for ${id}.`);
      }
    },

    async deleteBody({ id, at }) {
      await tables.run({ sql: clear, values: [id, at] });
    },
  };
  return journalOn(backend, subject);
}
