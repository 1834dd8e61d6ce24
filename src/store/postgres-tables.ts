import { SqlExecutionError, StorageError } from "../errors.js";
import { connect, gatewayFor } from "../gateway/database.js";
import type { Command, Outcome, Transaction } from "../gateway/driver.js";
import { CEILINGS } from "../gateway/limits.js";

// `database` and `name` are for people. Sessions are found by the digests, which fit an index whatever the name.
const TURNS = `
  database_key text NOT NULL,
  name_key text NOT NULL,
  id bigint GENERATED ALWAYS AS IDENTITY,
  saved_at timestamptz NOT NULL DEFAULT now(),
  database text NOT NULL,
  name text NOT NULL,
  record text NOT NULL,
  PRIMARY KEY (database_key, name_key, id)`;

const HEADERS = `
  id text NOT NULL,
  at timestamptz NOT NULL,
  state text NOT NULL,
  header text NOT NULL,
  PRIMARY KEY (id, at),
  UNIQUE (at, id)`;

const BODIES = `
  id text NOT NULL,
  at timestamptz NOT NULL,
  part int NOT NULL,
  lines text NOT NULL,
  PRIMARY KEY (id, at, part)`;

const DOCUMENTS = `
  kind text NOT NULL,
  scope_key text NOT NULL,
  name_key text NOT NULL,
  expires_at timestamptz NOT NULL,
  record text NOT NULL,
  PRIMARY KEY (kind, scope_key, name_key)`;

// With no policy, only the owner sees a row: a grant on all the schema's tables must not give away the key to every login.
const SEAL = "ALTER TABLE pgtalk.server_documents ENABLE ROW LEVEL SECURITY";

export const [NO_TABLE, NO_RIGHT] = ["42P01", "42501"];

const COLUMNS = {
  turns: TURNS,
  journal: HEADERS,
  journal_bodies: BODIES,
  proposals: HEADERS,
  proposals_bodies: BODIES,
  documents: DOCUMENTS,
  server_documents: DOCUMENTS,
};

const SURVEY = `
  SELECT oid, has_schema_privilege(oid, 'CREATE') AND NOT current_setting('transaction_read_only')::boolean,
    (SELECT json_agg(relname) FROM pg_catalog.pg_class WHERE relnamespace = n.oid)
  FROM pg_catalog.pg_namespace n WHERE nspname = 'pgtalk'`;

// An edit commits on the strength of its entry, so the server must not confirm that before it is on disk.
const DURABLY =
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

/** The schema `pgtalk` in a store's database. */
export interface Tables {
  label: string;
  run(command: Command): Promise<Outcome>;
  /** Commits what `work` did, unless it throws. `timeoutMs` bounds the waits between its statements too. */
  transact<T>(work: (tx: Transaction) => Promise<T>, timeoutMs?: number): Promise<T>;
  close(): Promise<void>;
}

/** Connects, and makes the tables that are missing. */
export async function openTables(connection: string): Promise<Tables> {
  const database = await connect(connection);
  const gateway = gatewayFor(database, { maxBytes: CEILINGS.maxBytes });
  const label = gateway.label ?? "";
  const transact: Tables["transact"] = (work, timeoutMs) =>
    gateway.with({ timeoutMs }).transaction(async (tx) => {
      const result = await work(tx);
      await tx.run({ sql: DURABLY });
      await tx.commit();
      return result;
    });

  await transact(createMissing).catch(async (cause: unknown) => {
    await database.close();
    if (!(cause instanceof SqlExecutionError)) throw cause;
    throw new StorageError("store_failed", `The store in ${label} cannot be used: ${cause.message}`, { cause });
  });
  return {
    label,
    transact,
    run: (command) => transact(async (tx) => (await tx.run(command))[0] as Outcome),
    close: () => database.close(),
  };
}

/** Even IF NOT EXISTS needs the right to create, and fails in a race: so look first, and take turns. */
async function createMissing(tx: Transaction): Promise<void> {
  const [found] = await tx.run({ sql: SURVEY });
  const [schema, mayCreate, names] = found?.cells[0] ?? [];
  const present: string[] = JSON.parse(names ?? "[]");
  const missing = Object.entries(COLUMNS).filter(([name]) => !present.includes(name));
  // An older store has sessions alone, and they still serve a role that cannot add the rest.
  if (missing.length === 0 || (present.includes("turns") && mayCreate !== "t")) return;
  await tx.run(
    { sql: "SELECT pg_advisory_xact_lock(hashtext('pgtalk.turns'))" },
    ...(schema ? [] : [{ sql: "CREATE SCHEMA IF NOT EXISTS pgtalk" }]),
    ...missing.map(([name, columns]) => ({ sql: `CREATE TABLE IF NOT EXISTS pgtalk.${name} (${columns})` })),
    ...(present.includes("server_documents") ? [] : [{ sql: SEAL }]),
  );
}

export function withAdvice(cause: unknown): never {
  if (!(cause instanceof SqlExecutionError && [NO_TABLE, NO_RIGHT].includes(cause.sqlstate ?? ""))) throw cause;
  const advice = "Have the store's owner run pgtalk doctor on it, and grant this role the tables in the schema pgtalk.";
  throw new StorageError("store_failed", `${cause.message}. ${advice}`, { cause });
}
