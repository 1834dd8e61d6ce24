import { UsageError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { withoutLiterals } from "../../sql/literals.js";
import { parseAll } from "../../sql/parse.js";
import { isOneOf, looseTokens } from "../../sql/tokens.js";
import { withCasts } from "../plan/normalized.js";
import { replaceInCode } from "../plan/read-form.js";
import { type HeavyStatement, heaviestStatements } from "../statements.js";

const MOST_STATEMENTS = 200;
const MOST_HEAVY = 30;

/** A statement to tune. */
export interface Entry {
  sql: string;
  /** As it may be shown. Someone else's statement has no literals. */
  shown: string;
  load?: Pick<HeavyStatement, "calls" | "totalMs" | "share">;
}

/** The statements of a file as people save it, with psql's commands, BEGIN and COMMIT. One may be broken. */
export async function scriptEntries(script: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  // `\g` ends a statement, and every other command of psql takes the rest of its line.
  let rest = replaceInCode(script.replace(/^\uFEFF/, ""), /\\[a-z!?].*/, (command) =>
    /^\\g/.test(command) ? ";" : "",
  );
  const tokens = looseTokens(rest);
  for (let at = 0, ahead = tokens; at < ahead.length; ) {
    const start = ahead[at]?.start ?? 0;
    const found = ahead.findIndex((token, index) => index >= at && isOneOf(token, ";"));
    const last = ahead[(found < 0 ? ahead.length : found) - 1];
    let sql = last && last.start >= start ? rest.slice(start, last.start + last.text.length) : "";
    const isControl = isOneOf(ahead[at], "begin", "start", "commit", "end", "rollback");
    at = found < 0 ? ahead.length : found + 1;
    // A quote that is never closed would swallow the statements after it.
    const lineEnd = sql.search(/;[ \t]*\r?\n/);
    if (lineEnd >= 0 && !(await parseAll(withCasts(sql)).then(Boolean, () => false))) {
      [sql, rest, at] = [sql.slice(0, lineEnd), rest.slice(start + lineEnd + 1), 0];
      ahead = looseTokens(rest);
    }
    if (sql && !isControl) entries.push({ sql, shown: sql });
    if (entries.length > MOST_STATEMENTS) {
      throw new UsageError(
        "invalid_input",
        `The script has over ${MOST_STATEMENTS} statements. Tune the slowest of them.`,
      );
    }
  }
  if (entries.length === 0) throw new UsageError("invalid_input", "There is no statement to tune.");
  return entries;
}

/** The statements that have taken the most time in this database, or the one with this `queryid`. */
export async function heaviestEntries(
  gateway: Gateway,
  id?: string,
): Promise<{ entries: Entry[]; problem: string | undefined }> {
  const { statements, problem } = await heaviestStatements(gateway, id === undefined ? MOST_HEAVY : Infinity);
  const wanted = statements.filter((statement) => (id ?? statement.id) === statement.id);
  if (wanted.length === 0) {
    const missing = `pg_stat_statements has no ${id === undefined ? "statement of this database yet" : "such statement now"}.`;
    throw new UsageError(
      "no_statements",
      `${problem ?? missing} You can also give pgtalk tune a statement, or a script on stdin.`,
    );
  }
  const entries = wanted.map(({ sql, calls, totalMs, share }) => ({
    sql,
    shown: withoutLiterals(sql),
    load: { calls, totalMs, share },
  }));
  return { entries, problem };
}
