import { qualifiedName, quoteName } from "../../../sql/quote.js";
import { amount } from "../../quantities.js";
import { readRows } from "../../read-rows.js";
import type { Check } from "../examination.js";
import type { Fault, Severity } from "../finding.js";
import { alterSystem, comment } from "../fixes.js";
import { optionOf, rowsOf } from "../tables.js";

const PLANNER = "The planner avoids this kind of plan in every query, however much slower the others are.";

/** The value that is safe, and what the other does. */
const RISKS: Record<string, [safe: "on" | "off", Severity, why: string]> = {
  fsync: ["on", "critical", "A power cut or a crash of the machine can corrupt the database beyond repair."],
  full_page_writes: [
    "on",
    "critical",
    "A crash can leave half-written pages that recovery cannot mend, unless the file system rules them out, as ZFS does.",
  ],
  zero_damaged_pages: ["off", "critical", "A damaged page is wiped with its rows, where it should raise an error."],
  ignore_checksum_failure: ["off", "critical", "Corrupt pages are read as if they were sound, and the damage spreads."],
  autovacuum: ["on", "warning", "Dead rows pile up and statistics go stale, until wraparound forces a vacuum."],
  track_counts: ["on", "warning", "Autovacuum cannot tell which tables need it."],
  synchronous_commit: [
    "on",
    "info",
    "A crash loses the last moments' commits, though their clients were told of success.",
  ],
  enable_indexscan: ["on", "warning", PLANNER],
  enable_indexonlyscan: ["on", "warning", PLANNER],
  enable_bitmapscan: ["on", "warning", PLANNER],
  enable_seqscan: ["on", "warning", PLANNER],
  enable_hashjoin: ["on", "warning", PLANNER],
  enable_nestloop: ["on", "warning", PLANNER],
};

// What this session's own client has set is no fault of the server's.
const SETTINGS_SQL = `
  SELECT name, setting, source, session_user AS login FROM pg_catalog.pg_settings
  WHERE name = ANY ('{${Object.keys(RISKS)}}') AND setting IN ('on', 'off') AND source NOT IN ('client', 'session')`;

export const riskySettings: Check = async ({ gateway, server, tables, thresholds }) => {
  type Setting = Record<"name" | "setting" | "source" | "login", string>;
  const settings = server.isEmbedded ? [] : await readRows<Setting>(gateway, SETTINGS_SQL);
  const ofServer = settings.flatMap(({ name, setting, source, login }): Fault | [] => {
    const [safe, severity, why] = RISKS[name] as (typeof RISKS)[string];
    if (setting === safe) return [];
    const [role, database] = [quoteName(login), quoteName(server.database)];
    const fixes: Record<string, string> = {
      database: `ALTER DATABASE ${database} RESET ${name};`,
      user: `ALTER ROLE ${role} RESET ${name};`,
      "database user": `ALTER ROLE ${role} IN DATABASE ${database} RESET ${name};`,
      global: `ALTER ROLE ALL RESET ${name};`,
      "command line": `${comment("The command line of the server overrides this. Remove it there, and restart.")}\n${alterSystem({ [name]: safe })}`,
    };
    const evidence = `${name} = ${setting}, set by the ${source}. The default is ${safe}.`;
    return { severity, object: name, evidence, why, fix: fixes[source] ?? alterSystem({ [name]: safe }) };
  });
  const ofTables = (await tables())
    .filter(
      (table) =>
        /^(f|of|n|0)/i.test(optionOf(table, "autovacuum_enabled") ?? "") &&
        rowsOf(table) + table.dead >= thresholds.largeRows,
    )
    .map(
      (table): Fault => ({
        severity: "info",
        object: qualifiedName(table),
        evidence: `autovacuum_enabled is off for this table of about ${amount(rowsOf(table))} rows.`,
        why: "Unless a job of yours vacuums it, its dead rows pile up and its statistics go stale.",
        fix: `ALTER TABLE ${qualifiedName(table)} RESET (autovacuum_enabled);`,
      }),
    );
  return [...ofServer, ...ofTables];
};
