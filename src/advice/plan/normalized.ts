import type { Node } from "libpg-query";
import { SqlExecutionError } from "../../errors.js";
import { parse } from "../../sql/parse.js";
import { SqlText } from "../../sql/text.js";
import { nodesOf, walk } from "../../sql/tree.js";
import { shapeOf } from "../../sql/writes.js";
import { replaceInCode, replaceParameters } from "./read-form.js";

// pg_stat_statements puts `$1` in place of each constant, whether or not a parameter may stand there.

const TYPES = String.raw`time(?:stamp)?\s+with(?:out)?\s+time\s+zone|interval|date|time(?:stamp)?(?:tz)?|uuid|jsonb?|numeric|text|boolean|inet`;
const UNITS = "(?:year|month|day|hour|minute|second)";
const TYPED = new RegExp(String.raw`(?<![.\w])(?:${TYPES})\s+\$\d+(?:\s+${UNITS}(?:\s+to\s+${UNITS})?\b)?`);

/** With `$1::interval` for `interval $1`, and `date_part($1, …)` for `extract($1 FROM …)`. The server takes neither. */
export function withCasts(sql: string): string {
  const cast = replaceInCode(sql, TYPED, (found) => found.replace(/^(.*?)\s+(\$\d+).*/s, "$2::$1"));
  return replaceInCode(cast, /\bextract\s*\(\s*\$\d+\s+from\b/, (found) => `date_part(${/\$\d+/.exec(found)},`);
}

export interface Typed {
  sql: string;
  types: (string | undefined)[];
}

const GUESSES = ["integer", "interval", "text", "numeric", "timestamptz"];
const MOST_TRIES = 60;
/** No such operator or function, several of them, a type that is wrong or cannot be cast, and one that is unknown. */
const OF_TYPES = /^42(883|725|804|846|P18|P08)$/;
const NOT_GROUPED = "42803";

/**
 * Calls `attempt` until the server takes the statement. A constant had a type that its `$n` has lost, as in
 * `sum(CASE WHEN paid THEN $1 ELSE $2 END)`, so types are tried for the parameters at the place of each error.
 */
export async function withParameterTypes<T>(sql: string, attempt: (typed: Typed) => Promise<T>): Promise<T> {
  let tries = 0;
  const solve = async (typed: Typed, earlier: string[]): Promise<T> => {
    tries++;
    const failure = await attempt(typed).then(
      (result) => ({ result }),
      (error) => (error instanceof SqlExecutionError ? error : Promise.reject(error)),
    );
    if (!(failure instanceof SqlExecutionError)) return failure.result;
    const place = `${failure.position ?? failure.message}`;
    for (const next of earlier.includes(place) ? [] : await remedies(typed, failure)) {
      if (tries >= MOST_TRIES) break;
      try {
        return await solve(next, [...earlier, place]);
      } catch (error) {
        if (!(error instanceof SqlExecutionError)) throw error;
      }
    }
    throw failure;
  };
  return solve({ sql, types: [] }, []);
}

async function remedies(
  { sql, types }: Typed,
  { sqlstate = "", position, message }: SqlExecutionError,
): Promise<Typed[]> {
  const { tree } = await parse(sql);
  if (sqlstate === NOT_GROUPED) {
    const merged = withRepeatsMerged(sql, tree);
    return merged === sql ? [] : [{ sql: merged, types }];
  }
  if (!OF_TYPES.test(sqlstate)) return [];
  const offset = position && new SqlText(sql).offsetOf(position);
  const there = [...walk(tree)].filter(([, node]) => "location" in node && node.location === offset);
  const named = Number(/\$(\d+)/.exec(message)?.[1]);
  const open = [...new Set(named ? [named] : numbersIn(there.map(([, node]) => node)))].filter((at) => !types[at - 1]);
  const groups = open.length > 1 ? [open, ...open.slice(0, 3).map((number) => [number])] : open.map((one) => [one]);
  return groups.flatMap((group) =>
    GUESSES.map((guess) => {
      const guessed = [...types];
      for (const number of group) guessed[number - 1] = guess;
      return { sql, types: guessed };
    }),
  );
}

function numbersIn(tree: unknown): number[] {
  return nodesOf(tree, "ParamRef").map(({ number = 0 }) => number);
}

/** `SELECT date_trunc($1, at) … GROUP BY date_trunc($2, at)` had one constant in both places. */
function withRepeatsMerged(sql: string, tree: Node): string {
  const form = (node: unknown): string => shapeOf(node).replace(/"number":\d+/g, "");
  const same = new Map<number, number>();
  for (const { groupClause = [], ...rest } of nodesOf(tree, "SelectStmt")) {
    for (const group of groupClause.filter((one) => numbersIn(one).length > 0)) {
      const [wanted, numbers] = [form(group), numbersIn(group)];
      for (const [, node] of walk([rest.targetList, rest.sortClause, rest.havingClause])) {
        if (form(node) !== wanted) continue;
        for (const [at, number] of numbersIn(node).entries()) same.set(number, numbers[at] ?? number);
      }
    }
  }
  return replaceParameters(sql, (number) => `$${same.get(number) ?? number}`);
}
