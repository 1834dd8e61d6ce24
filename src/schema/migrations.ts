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

/** After a look it rests `factor` times as long as that took, so a large or a busy database is asked less often. */
const REST = { factor: 50, mostMs: 5000 };
const TIMEOUT_MS = 2000;

/** Notices migrations, for a process that outlives them. Reading the schema again costs far more than asking. */
export class MigrationWatch {
  #fingerprint: string | undefined;
  #restsUntil = 0;
  #looking: Promise<void> | undefined;

  constructor(private readonly onChange: () => void) {}

  async check(gateway: Gateway): Promise<void> {
    if (performance.now() < this.#restsUntil) return;
    // Others wait for the same look, so one request's signal must not end it.
    this.#looking ??= this.#look(gateway.with({ signal: undefined }));
    await abortable(this.#looking, gateway.bounds.signal);
  }

  async #look(gateway: Gateway): Promise<void> {
    const started = performance.now();
    // Whatever is wrong, the request's own statements will meet it and say so.
    const fingerprint = await gateway.hint<string>(FINGERPRINT, "fingerprint", TIMEOUT_MS).catch(() => undefined);
    if (fingerprint !== undefined && fingerprint !== this.#fingerprint) this.onChange();
    this.#fingerprint = fingerprint ?? this.#fingerprint;
    const now = performance.now();
    this.#restsUntil = now + Math.min(REST.mostMs, REST.factor * (now - started));
    this.#looking = undefined;
  }
}
