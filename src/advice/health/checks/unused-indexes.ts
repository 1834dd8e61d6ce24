import { groupBy } from "../../../group-by.js";
import { qualifiedName } from "../../../sql/quote.js";
import { amount, duration, size, someOf } from "../../quantities.js";
import { readRows, secondsSince } from "../../read-rows.js";
import type { Check, Examination } from "../examination.js";
import { dropIndex } from "../fixes.js";
import { covers, type Index, isNeeded, totalOf } from "../indexes.js";
import type { Server } from "../server.js";

interface History {
  /** How long scans have been counted. */
  seconds: number;
  hasStandby: boolean;
  /** The indexes that can be shown to have been there for the whole period. */
  old: number[];
}

/**
 * `stats_reset` is NULL for a database that was never reset, and again after a crash, which resets the whole server's.
 * The catalogue has no date for an index. But it is older than a table with a later oid and a later xid, and that is
 * older than its last vacuum. From 16, it is also older than its table's last sequential scan, since a build is one.
 * And it is older than the statistics of any table that have a later xid, until xids wrap around.
 */
function historySql(candidates: Index[], days: number, { seesStatistics }: Server): string {
  const before = `now() - ${days} * interval '1 day'`;
  const analysisAge = `
    SELECT min(age) FROM (
      SELECT max(age(xmin)) AS age FROM pg_catalog.pg_statistic GROUP BY starelid
      HAVING greatest(pg_stat_get_last_analyze_time(starelid), pg_stat_get_last_autoanalyze_time(starelid)) < ${before}) analyses
    WHERE age >= 0 AND txid_snapshot_xmax(txid_current_snapshot()) < 2 ^ 32`;
  return `
    WITH tables AS MATERIALIZED (
      SELECT relid, (to_jsonb(s) ->> 'last_seq_scan')::timestamptz AS scanned,
        least(last_vacuum, last_autovacuum, last_analyze, last_autoanalyze) AS seen
      FROM pg_catalog.pg_stat_user_tables s
    ), witness AS MATERIALIZED (
      SELECT oid, age(xmin) FROM pg_catalog.pg_class
      WHERE oid = (SELECT max(relid) FROM tables WHERE least(seen, scanned) < ${before}))
    SELECT ${secondsSince(`coalesce(stats_reset, (SELECT stats_reset FROM pg_catalog.pg_stat_archiver), pg_postmaster_start_time())`)} AS seconds,
      EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE slot_type = 'physical')
        OR EXISTS (SELECT FROM pg_catalog.pg_stat_replication WHERE pid NOT IN (
          SELECT active_pid FROM pg_catalog.pg_replication_slots WHERE active_pid IS NOT NULL)) AS "hasStandby",
      ARRAY(SELECT c.oid::int8 FROM pg_catalog.pg_class c JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
        WHERE c.oid = ANY ('{${candidates.map(({ oid }) => oid)}}'::oid[]) AND (${days} = 0
          OR EXISTS (SELECT FROM witness w WHERE c.oid < w.oid AND age(c.xmin) >= w.age)
          ${seesStatistics ? `OR age(c.xmin) >= (${analysisAge})` : ""}
          OR i.indrelid IN (SELECT relid FROM tables WHERE scanned < ${before}))) AS old
    FROM pg_catalog.pg_stat_database WHERE datname = current_database()`;
}

export const unusedIndexes: Check = async (examination, { unjudged }) => {
  const { gateway, server, thresholds } = examination;
  const candidates = await unscanned(examination);
  if (candidates.length === 0) return [];
  const sql = historySql(candidates.flatMap(withParts), thresholds.unusedDays, server);
  const [history] = (await readRows(gateway, sql)) as [History];
  const obstacle = obstacleTo(examination, history);
  const old = new Set(obstacle ? [] : history.old);
  const isOld = (index: Index): boolean => withParts(index).every(({ oid }) => old.has(oid));
  const [unused, doubted] = [candidates.filter(isOld), candidates.filter((index) => !isOld(index))];
  if (doubted.length > 0) {
    const unproved = `nothing shows that ${someOf(doubted.map(qualifiedName))} existed ${amount(thresholds.unusedDays, "day")} ago. If you know so, use --unused-days 0`;
    unjudged(
      `${amount(doubted.length)} ${doubted.length === 1 ? "index has" : "indexes have"} had no scan, but ${obstacle ?? unproved}.`,
    );
  }
  return unused.map((index) => ({
    severity: "info",
    object: qualifiedName(index),
    evidence: `This index on ${qualifiedName(index.table)} takes ${size(totalOf(index, "pages") * server.pageBytes)}, and has had 0 scans in the ${duration(history.seconds)} that the statistics cover.`,
    why: "Every write keeps it up to date, and no query reads it. Keep it if a rarer job needs it, or a standby that is not connected now.",
    fix: dropIndex(index),
  }));
};

function obstacleTo({ server, thresholds }: Examination, { seconds, hasStandby }: History): string | undefined {
  if (!server.counts) return "track_counts is off";
  if (server.isStandby) return "a standby counts only its own scans";
  if (hasStandby) return "a standby's scans are not counted here";
  if (seconds >= thresholds.unusedDays * 86_400) return undefined;
  return `the statistics are too young: they cover ${duration(seconds)}, and it takes ${amount(thresholds.unusedDays, "day")} to tell`;
}

function withParts(index: Index): Index[] {
  return [index, ...index.parts.flatMap(withParts)];
}

/** The largest first. An index on an expression is spared: the planner uses its statistics without scanning it. */
async function unscanned(examination: Examination): Promise<Index[]> {
  const redundant = await examination.redundant();
  const paired = new Set([...redundant].flat());
  const keys = groupBy(await examination.foreignKeys(), ({ tableOid }) => tableOid);
  // Even one that has only a key's first column saves its check a scan of the table.
  const helpsKey = ({ table, columns }: Index): boolean =>
    !!keys.get(table.oid)?.some((key) => key.columns.includes(columns[0] ?? ""));
  const indexes = await examination.indexes();
  const coversInvalid = (index: Index): boolean =>
    !!indexes.get(index.table)?.some((other) => !other.isValid && covers(index, other));
  return [...indexes.values()]
    .flat()
    .filter((index) => index.isValid && !isNeeded(index) && !index.expressions && totalOf(index, "scans") === 0)
    .filter((index) => totalOf(index, "pages") * examination.server.pageBytes >= examination.thresholds.indexBytes)
    .filter((index) => !withParts(index).some((part) => paired.has(part) || coversInvalid(part) || helpsKey(part)))
    .sort((a, b) => totalOf(b, "pages") - totalOf(a, "pages"));
}
