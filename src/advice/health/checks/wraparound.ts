import { qualifiedName, quoteName } from "../../../sql/quote.js";
import { amount, percent } from "../../quantities.js";
import { readRows } from "../../read-rows.js";
import { isTenant } from "../../tenant.js";
import type { Check } from "../examination.js";
import type { Fault } from "../finding.js";
import { comment } from "../fixes.js";

interface Counter {
  noun: string;
  setting: string;
  /** The age of a row of pg_database, and of one of pg_class. */
  ofDatabase: string;
  ofTable: string;
}

interface OldDatabase {
  name: string;
  age: number;
  forcedAt: number;
  limit: number;
  isOpen: boolean;
}

/** Past this the server takes no more writes. */
const END = 2 ** 31;
const MOST_NAMED = 20;

export const transactionWraparound = wraparound({
  noun: "transaction",
  setting: "autovacuum_freeze_max_age",
  ofDatabase: "age(datfrozenxid)",
  ofTable: "age(relfrozenxid)",
});

export const multixactWraparound = wraparound({
  noun: "multixact",
  setting: "autovacuum_multixact_freeze_max_age",
  ofDatabase: "mxid_age(datminmxid)",
  ofTable: "mxid_age(relminmxid)",
});

/** Any database stops the whole server, so all are examined. */
function wraparound({ noun, setting, ofDatabase, ofTable }: Counter): Check {
  return async ({ gateway, server, thresholds }) => {
    const databases = await readRows<OldDatabase>(
      gateway,
      `SELECT datname AS name, ${ofDatabase} AS age, datallowconn AS "isOpen", forced AS "forcedAt", most AS "limit"
      FROM pg_catalog.pg_database, CAST(current_setting('${setting}') AS int) forced,
        least(${thresholds.freezeAges} * forced, 1e9) most
      WHERE ${ofDatabase} >= most ORDER BY datname <> current_database(), age DESC`,
    );
    const faults: Fault[] = [];
    for (const database of databases) {
      const isHere = database.name === server.database;
      if (!isHere && isTenant(gateway)) continue;
      const mayName = isHere && !isTenant(gateway) && !gateway.bounds.scope.tables;
      const tables = mayName
        ? await readRows<{ schema: string; name: string }>(gateway, oldTablesSql(ofTable, database.limit))
        : [];
      // Freezing everything rewrites much that is young, so it is the last resort.
      const named = tables.length > 0 && tables.length <= MOST_NAMED ? ` ${tables.map(qualifiedName).join(", ")}` : "";
      const vacuum = `VACUUM (FREEZE)${named};`;
      faults.push({
        severity: database.age >= 1.5e9 ? "critical" : "warning",
        object: quoteName(database.name),
        evidence: `The oldest unfrozen ${noun} id of this database is ${amount(database.age)} old, ${percent(database.age / END)} of the way to wraparound. Autovacuum should freeze at ${amount(database.forcedAt)}.`,
        why: `At about 2 billion the server refuses all writes. Run the fix as a superuser${server.isStandby ? " on the primary" : ""}; it blocks no reads or writes. It cannot freeze past an old transaction or slot, nor another session's temporary tables.`,
        fix: isHere ? vacuum : elsewhere(database, server.database, vacuum),
      });
    }
    return faults;
  };
}

/** A TOAST table is vacuumed with its owner. */
function oldTablesSql(age: string, limit: number): string {
  return `
    WITH old AS MATERIALIZED (
      SELECT oid FROM pg_catalog.pg_class WHERE relkind IN ('r', 'm', 't') AND relpersistence <> 't' AND ${age} >= ${limit})
    SELECT n.nspname AS schema, c.relname AS name FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind <> 't' AND (c.oid IN (SELECT oid FROM old) OR c.reltoastrelid IN (SELECT oid FROM old))
    ORDER BY 1, 2 LIMIT ${MOST_NAMED + 1}`;
}

function elsewhere({ name, isOpen }: OldDatabase, here: string, vacuum: string): string {
  // psql takes a name with = or :// in it for a connection string.
  const isPlain = [name, here].every((each) => /^\w[\w -]*$/.test(each));
  if (!isPlain) return `${comment(`Run this in the database ${quoteName(name)}.`)}\n${vacuum}`;
  const visit = [`\\connect ${quoteName(name)}`, vacuum, `\\connect ${quoteName(here)}`];
  const allow = (value: boolean): string => `ALTER DATABASE ${quoteName(name)} ALLOW_CONNECTIONS ${value};`;
  return (isOpen ? visit : [allow(true), ...visit, allow(false)]).join("\n");
}
