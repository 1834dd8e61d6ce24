import { SqlExecutionError, UsageError } from "../errors.js";
import type { Endpoint } from "./connection/endpoint.js";
import type { ConnectionLimit } from "./connection-limit.js";
import type { Command, OwnedDriver } from "./driver.js";
import { tooLarge } from "./failure.js";
import { type Bounds, LOCK_TIMEOUT_MS } from "./limits.js";
import { Pool } from "./pool.js";
import type { Scope } from "./scope.js";
import type { Wire } from "./wire.js";

const ROLLBACK: Command = { sql: "ROLLBACK" };

/** Layer 2. Every setting is local to its transaction, so that nothing is left behind on a pooler's connection. */
function begin(mode: string, { timeoutMs, scope }: Bounds): Command[] {
  const settings = {
    statement_timeout: timeoutMs,
    lock_timeout: Math.min(timeoutMs, LOCK_TIMEOUT_MS),
    // Should pgtalk hang or its network fail in mid-transaction, the server frees its locks.
    idle_in_transaction_session_timeout: Math.max(timeoutMs, 30_000),
    // The policy's parser assumes this; with it off, the server would see strings end elsewhere.
    standard_conforming_strings: "on",
    extra_float_digits: 3,
    datestyle: "ISO",
    // Compiling takes longer than a query that is cut off at a thousand rows.
    jit: "off",
  };
  const calls = Object.entries(settings).map(([name, value]) => `pg_catalog.set_config('${name}', '${value}', true)`);
  return [{ sql: `BEGIN ${mode}` }, { sql: `SELECT ${calls.join(", ")}` }, ...assume(scope)];
}

/** The role comes first, so that a setting is made with that role's rights and not with those of the login. */
function assume({ role, settings }: Scope): Command[] {
  const pairs = [...(role === undefined ? [] : [["role", role]]), ...Object.entries(settings)];
  return pairs.map((values) => ({ sql: "SELECT pg_catalog.set_config($1, $2, true)", values }));
}

/** A role or a setting that the server refuses would look like a fault of each statement, which a model would try to mend. */
async function checkScope(wire: Wire, bounds: Bounds, error: unknown): Promise<void> {
  const maybe = error instanceof SqlExecutionError && /^(22023|42501|42602|42704|55P02)$/.test(error.sqlstate ?? "");
  if (!maybe || !wire.sound || assume(bounds.scope).length === 0) return;
  await wire.send([...begin("READ ONLY", bounds), ROLLBACK], bounds).catch(async (cause) => {
    await rollBack(wire, bounds);
    if (!(cause instanceof SqlExecutionError)) throw cause;
    throw new UsageError("invalid_option", `The server refused the role or a setting: ${cause.message}.`, { cause });
  });
}

async function rollBack(wire: Wire, bounds: Bounds): Promise<void> {
  if (wire.sound) await wire.send([ROLLBACK], { ...bounds, signal: undefined }).catch(() => wire.destroy());
}

/** It hangs up within a transaction, since only then does a pooler close its own connection too. */
async function discard(wire: Wire, bounds: Bounds): Promise<void> {
  if (wire.sound) await wire.send([ROLLBACK, { sql: "BEGIN" }], { ...bounds, signal: undefined }).catch(() => {});
  await wire.end();
}

/** The driver for connections that pgtalk itself opens. It opens the first at once, so that a fault shows early. */
export async function ownedDriver(endpoint: Endpoint, signal?: AbortSignal): Promise<OwnedDriver> {
  const pool = new Pool(endpoint);
  try {
    await pool.lend(async () => {}, signal);
  } catch (error) {
    await pool.close();
    throw error;
  }
  return driverOn(pool, endpoint);
}

/** The driver for one of many people, whose connections share a limit. It opens none until it has a statement. */
export function sharingDriver(endpoint: Endpoint, limit: ConnectionLimit): OwnedDriver {
  return driverOn(new Pool(endpoint, limit), endpoint);
}

function driverOn(pool: Pool, endpoint: Endpoint): OwnedDriver {
  const withDefaults = ({ scope, ...bounds }: Bounds): Bounds => ({
    ...bounds,
    scope: { ...scope, settings: { ...endpoint.settings, ...scope.settings } },
  });
  return {
    kind: "owned",
    label: endpoint.label,

    read: (command, bounds) =>
      pool.lend(async (wire) => {
        const opening = begin("READ ONLY", withDefaults(bounds));
        try {
          const outcome = (await wire.send([...opening, command, ROLLBACK], bounds, true))[opening.length];
          if (!outcome || (outcome.truncated && outcome.cells.length === 0)) throw tooLarge(bounds.maxBytes);
          return outcome;
        } catch (error) {
          await rollBack(wire, bounds);
          await checkScope(wire, bounds, error);
          throw error;
        }
      }, bounds.signal),

    transaction: (work, bounds, isolation, isClean = () => true) =>
      pool.lend(async (wire) => {
        let committed = false;
        try {
          await wire.send(begin(`ISOLATION LEVEL ${isolation}`, withDefaults(bounds)), bounds).catch(async (error) => {
            await rollBack(wire, bounds);
            await checkScope(wire, bounds, error);
            throw error;
          });
          return await work({
            run: (...commands) => wire.send(commands, bounds),
            async commit() {
              bounds.signal?.throwIfAborted();
              // After a failure, a bare COMMIT would roll back and report success; the SELECT fails instead.
              await wire.send([{ sql: "SELECT" }, { sql: "COMMIT" }], { ...bounds, signal: undefined });
              committed = true;
            },
          });
        } finally {
          if (!isClean()) await discard(wire, bounds);
          else if (!committed) await rollBack(wire, bounds);
        }
      }, bounds.signal),

    script: (sql) => pool.lend((wire) => wire.script(sql)),
    close: () => pool.close(),
  };
}
