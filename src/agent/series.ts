import { isSqlError } from "../errors.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import { quoteText } from "../sql/quote.js";
import { type Splice, SqlText } from "../sql/text.js";
import { nameParts, nodesOf } from "../sql/tree.js";

/** What the planner takes any series of dates to hold. */
const PLANNERS_GUESS = 1000;
const MOST_SERIES = 4;
const TIMEOUT_MS = 1000;

/**
 * The statement with each `generate_series` spelt out as an array, whose length the planner knows, cut to `most`
 * values. It is for pricing, and never runs. Undefined if no series is shorter than the planner thinks.
 */
export async function withSeriesSpeltOut(
  gateway: Gateway,
  { text: sql, tree }: Admitted,
  isCheap: (probe: Admitted) => Promise<boolean>,
  most = PLANNERS_GUESS,
): Promise<string | undefined> {
  const text = new SqlText(sql);
  const calls = nodesOf(tree, "FuncCall").filter(
    ({ funcname, args }) => nameParts(funcname).at(-1) === "generate_series" && args?.length === 3,
  );
  const splices: Splice[] = [];
  for (const { location = 0 } of calls.slice(0, MOST_SERIES)) {
    const span = text.call(location);
    if (splices.some(({ end }) => span.start < end)) continue;
    try {
      const probe = await gateway.admit(`
        SELECT count(*), (array_agg(v))[1:${most}]::text, pg_typeof(min(v))::text
        FROM (SELECT ${text.slice(span)} AS v LIMIT ${PLANNERS_GUESS}) s`);
      if (!(await isCheap(probe))) continue;
      const timeoutMs = Math.min(TIMEOUT_MS, gateway.bounds.timeoutMs);
      const [count, values, type] = (await gateway.with({ timeoutMs }).read(probe)).cells[0] ?? [];
      if (values && Number(count) < PLANNERS_GUESS)
        splices.push({ ...span, text: `unnest(${quoteText(values)}::${type}[])` });
    } catch (error) {
      // Its bounds may hang on the rest of the statement.
      if (!isSqlError(error)) throw error;
    }
  }
  return splices.length > 0 ? text.spliced(...splices) : undefined;
}
