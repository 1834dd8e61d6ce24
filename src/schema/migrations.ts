import { abortable } from "../abort.js";
import type { Gateway } from "../gateway/gateway.js";
import { FIRST_USER_OID } from "../sql/oids.js";

/** DDL, a comment or a grant gives a catalogue's row a new xmin, while VACUUM and ANALYZE write in place. */
const FINGERPRINT = `
  WITH lasting AS (
    SELECT oid, xmin FROM pg_catalog.pg_class WHERE oid >= ${FIRST_USER_OID} AND relpersistence <> 't'
  )
  SELECT json_build_object('fingerprint', count(*) || ' ' || sum(xmin::text::bigint))::text FROM (
    SELECT xmin FROM lasting
    UNION ALL SELECT a.xmin FROM pg_catalog.pg_attribute a JOIN lasting ON lasting.oid = a.attrelid
      WHERE a.attrelid >= ${FIRST_USER_OID} AND a.attnum > 0
    UNION ALL SELECT c.xmin FROM pg_catalog.pg_constraint c JOIN lasting ON lasting.oid = c.conrelid
    UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class >= ${FIRST_USER_OID}
    UNION ALL SELECT xmin FROM pg_catalog.pg_description WHERE objoid >= ${FIRST_USER_OID}
    UNION ALL SELECT xmin FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_'
    UNION ALL SELECT xmin FROM pg_catalog.pg_enum
    UNION ALL SELECT xmin FROM pg_catalog.pg_policy
    UNION ALL SELECT xmin FROM pg_catalog.pg_trigger
  ) AS versions`;

/** The next poll waits `factor` times as long as the last took, so a large or a busy database is asked less often. */
const INTERVAL = { factor: 50, mostMs: 5000 };
const TIMEOUT_MS = 2000;

/** Notices migrations, for a process that outlives them. Reading the schema again costs far more than asking. */
export class MigrationWatch {
  #fingerprint: string | undefined;
  #nextPollAt = 0;
  #polling: Promise<void> | undefined;

  constructor(private readonly onChange: () => void) {}

  async check(gateway: Gateway): Promise<void> {
    if (performance.now() < this.#nextPollAt) return;
    // Others wait for the same poll, so one request's signal must not end it.
    this.#polling ??= this.#poll(gateway.with({ signal: undefined }));
    await abortable(this.#polling, gateway.bounds.signal);
  }

  async #poll(gateway: Gateway): Promise<void> {
    const started = performance.now();
    // Whatever is wrong, the request's own statements will meet it and say so.
    const fingerprint = await gateway.hint<string>(FINGERPRINT, "fingerprint", TIMEOUT_MS).catch(() => undefined);
    if (fingerprint !== undefined && fingerprint !== this.#fingerprint) this.onChange();
    this.#fingerprint = fingerprint ?? this.#fingerprint;
    const now = performance.now();
    this.#nextPollAt = now + Math.min(INTERVAL.mostMs, INTERVAL.factor * (now - started));
    this.#polling = undefined;
  }
}
