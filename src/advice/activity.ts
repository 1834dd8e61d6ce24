import type { Gateway } from "../gateway/gateway.js";
import type { NamedTable } from "../gateway/table-list.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { duration, someOf } from "./quantities.js";
import { readRows, secondsSince } from "./read-rows.js";
import { shownStatement } from "./statement-text.js";
import { isTenant } from "./tenant.js";

/** A server process. Of another role's, a role without pg_read_all_stats sees only the pid, the role and the locks. */
export interface Backend {
  pid: number;
  /** Whether it is connected to this database. */
  isHere: boolean;
  role: string | null;
  application: string | null;
  type: string | null;
  state: string | null;
  /** Without literals. */
  statement: string | undefined;
  /** As the server prints them, so that a fix can tell this transaction from a later one. */
  transactionStart: string | null;
  backendStart: string | null;
  transactionSeconds: number | null;
  stateSeconds: number | null;
  /** How many transactions old its snapshot is. */
  horizonAge: number | null;
  isVacuum: boolean;
  wait: Wait | null;
}

export interface Wait {
  mode: string;
  lockType: string;
  relation: (NamedTable & { schema: string; isReadable: boolean }) | null;
  seconds: number | null;
  /** A 0 is a prepared transaction, which `preparedXid` then names. */
  blockers: number[];
  preparedXid: string | null;
}

export interface Prepared {
  xid: string;
  /** The name that its client gave it. */
  gid: string | undefined;
  seconds: number;
  horizonAge: number;
}

export interface Activity {
  backends: Map<number, Backend>;
  prepared: Prepared[];
}

const TAG = (lock: string): string =>
  `(${["locktype", "database", "relation", "transactionid", "classid", "objid"].map((part) => `${lock}.${part}`)})::text`;

// A wait for a row is one for a transaction id, and the table shows in the waiter's tuple lock. `waitstart` came in 14.
const BACKENDS_SQL = `
  WITH locks AS MATERIALIZED (SELECT * FROM pg_catalog.pg_locks), waits AS MATERIALIZED (SELECT * FROM locks WHERE NOT granted)
  SELECT a.pid, coalesce(a.datname = current_database(), false) AS "isHere", a.usename AS role,
    a.application_name AS application, a.backend_type AS type, a.state, a.query,
    a.xact_start::text AS "transactionStart", a.backend_start::text AS "backendStart",
    ${secondsSince("a.xact_start")} AS "transactionSeconds", ${secondsSince("a.state_change")} AS "stateSeconds",
    a.pid IN (SELECT pid FROM pg_catalog.pg_stat_progress_vacuum) AS "isVacuum",
    greatest(age(a.backend_xmin), age(a.backend_xid)) AS "horizonAge",
    (SELECT json_build_object('mode', w.mode, 'lockType', w.locktype, 'blockers', pg_blocking_pids(w.pid),
      'seconds', ${secondsSince("coalesce((to_jsonb(w) ->> 'waitstart')::timestamptz, a.query_start)")},
      'relation', (
        SELECT json_build_object('schema', n.nspname, 'name', c.relname, 'visible', pg_table_is_visible(c.oid),
          'isReadable', has_table_privilege(c.oid, 'SELECT'))
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE a.datname = current_database()
          AND c.oid = coalesce(w.relation, (SELECT min(relation) FROM locks WHERE pid = w.pid AND locktype = 'tuple'))),
      'preparedXid', (
        SELECT min(p.transaction::text) FROM pg_catalog.pg_prepared_xacts p
        JOIN locks own ON own.transactionid = p.transaction AND own.pid IS NULL
        JOIN locks held ON held.virtualtransaction = own.virtualtransaction AND ${TAG("held")} = ${TAG("w")}))
     FROM waits w WHERE w.pid = a.pid LIMIT 1) AS wait
  FROM pg_catalog.pg_stat_activity a WHERE a.pid <> pg_backend_pid() AND a.leader_pid IS NULL`;

const PREPARED_SQL = `
  SELECT transaction::text AS xid, gid, ${secondsSince("prepared")} AS seconds, age(transaction) AS "horizonAge"
  FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()`;

/** What the sessions are doing. A client chooses its application's name and a `gid` freely, so a model gets neither. */
export async function readActivity(gateway: Gateway, forModel: boolean): Promise<Activity> {
  const [tenant, { tables }] = [isTenant(gateway), gateway.bounds.scope];
  const backends = new Map<number, Backend>();
  for (const { query, ...backend } of await readRows<Backend & { query: string | null }>(gateway, BACKENDS_SQL)) {
    const { isHere, state, wait } = backend;
    // A statement that failed may have a value where the scanner sees a name.
    const isShown = isHere && !tenant && query && state && !state.includes("aborted");
    backend.statement = isShown ? await shownStatement(gateway, query) : undefined;
    if (tenant || forModel || !state) backend.application = null;
    if (tenant) backend.role = null;
    if (wait?.relation) {
      const { visible, isReadable } = wait.relation;
      if ((tenant && !(visible && isReadable)) || (tables && !tables.has(wait.relation))) wait.relation = null;
    }
    backends.set(backend.pid, backend);
  }
  const prepared = await readRows<Prepared>(gateway, PREPARED_SQL);
  return { backends, prepared: prepared.map((each) => (tenant || forModel ? { ...each, gid: undefined } : each)) };
}

/** The pids at the head of the queue that it waits in: those that block it, and wait for nobody. */
export function rootBlockers({ backends }: Activity, waiter: Backend): { pid: number; wait: Wait }[] {
  const roots = new Map<number, Wait>();
  const queue = new Set([waiter]);
  for (const { wait } of queue) {
    for (const pid of wait?.blockers ?? []) {
      const blocker = backends.get(pid);
      if (blocker?.wait?.blockers.length) queue.add(blocker);
      else if (wait && !roots.has(pid)) roots.set(pid, wait);
    }
  }
  return [...roots].map(([pid, wait]) => ({ pid, wait }));
}

/** The statements that would free it. In a deadlock nobody is at the head of the queue, so it must give way itself. */
export function releaseOf(activity: Activity, waiter: Backend): string[] {
  const statements = new Set(rootBlockers(activity, waiter).map((root) => release(activity, waiter, root)));
  return statements.size > 0 ? [...statements] : [endBackend(waiter)];
}

function release(
  { backends, prepared }: Activity,
  waiter: Backend,
  { pid, wait }: { pid: number; wait: Wait },
): string {
  const transaction = prepared.find(({ xid }) => pid === 0 && xid === wait.preparedXid);
  if (transaction) return endPrepared(transaction);
  const blocker = backends.get(pid);
  // An autovacuum that does not yield is preventing wraparound, and a standby's startup process is replaying.
  if (!blocker || (blocker.type ?? "client backend") !== "client backend") return endBackend(waiter);
  // An advisory lock may outlast both the statement and the transaction.
  return endBackend(blocker, { disconnect: wait.lockType === "advisory" });
}

/** "pid 7 (role app) has been idle in transaction for 12 s, after: UPDATE …" */
export function describeBackend(backend: Backend): string {
  const { pid, role, application, type, state, stateSeconds, transactionSeconds, statement, wait } = backend;
  const traits = [type !== "client backend" && type, role && `role ${quoteName(role)}`, application].filter(Boolean);
  const who = `pid ${pid}${traits.length > 0 ? ` (${traits.join(", ")})` : ""}`;
  const open =
    (transactionSeconds ?? 0) > (stateSeconds ?? 0) + 1
      ? `, in a transaction of ${duration(transactionSeconds ?? 0)}`
      : "";
  const text = statement ? `${state === "active" ? ", in" : ", after"}: ${statement}` : ".";
  if (wait?.blockers.length) return `${who} ${describeWait(wait)}${text}`;
  if (!state) return `${who} is hidden from this role.`;
  return `${who} has been ${state} for ${duration(stateSeconds ?? 0)}${open}${text}`;
}

function describeWait({ mode, lockType, relation, seconds, blockers, preparedXid }: Wait): string {
  const kinds: Record<string, string> = {
    transactionid: "a row lock",
    tuple: "a row lock",
    virtualxid: "a transaction to end",
    advisory: "an advisory lock",
  };
  const lock = `${kinds[lockType] ?? mode}${relation ? ` on ${qualifiedName(relation)}` : ""}`;
  const names = [...new Set(blockers)].map((pid) => (pid === 0 ? `prepared transaction ${preparedXid}` : `pid ${pid}`));
  return `${seconds === null ? "waits" : `has waited ${duration(seconds)}`} for ${lock}, blocked by ${someOf(names, 5)}`;
}

/** Ends what it is doing now, and nothing that it may have begun by the time that this is run. */
export function endBackend(
  { pid, state, transactionStart, backendStart }: Backend,
  { disconnect = false } = {},
): string {
  const signal = state === "active" && !disconnect ? "pg_cancel_backend" : "pg_terminate_backend";
  const [column, start] =
    transactionStart && !disconnect ? ["xact_start", transactionStart] : ["backend_start", backendStart];
  const same = start ? ` AND ${column} = ${quoteText(start)}` : "";
  return `SELECT ${signal}(${pid}) FROM pg_stat_activity WHERE pid = ${pid}${same};`;
}

export function endPrepared({ xid, gid }: Pick<Prepared, "xid" | "gid">): string {
  return gid === undefined
    ? `SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE transaction = '${xid}' \\gexec`
    : `ROLLBACK PREPARED ${quoteText(gid)};`;
}
