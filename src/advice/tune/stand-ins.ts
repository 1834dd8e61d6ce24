import type { Sandbox } from "../../gateway/sandbox.js";
import { parse } from "../../sql/parse.js";
import { quoteText } from "../../sql/quote.js";
import { nodesOf } from "../../sql/tree.js";
import { withoutStrings } from "../plan/expression.js";
import { conditionsOf, nodesIn, scansTable } from "../plan/nodes.js";
import type { Planned } from "../plan/planner.js";
import { replaceParameters } from "../plan/read-form.js";
import type { Access } from "./accesses.js";
import { type Condition, withArms } from "./conditions.js";
import { sampleOf } from "./statistics.js";

/** One page of results. */
const LIMIT = "20";
/** An open range is taken to ask for this part of the rows, at its end. */
const EDGE = 0.01;

/**
 * The statement with a typical value in place of each parameter, drawn from a sample of the rows. Undefined if a
 * condition has one that cannot be guessed, such as a LIKE pattern or a JSON key. The values are never shown.
 */
export async function withStandIns(
  sandbox: Sandbox,
  { sql, types, root }: Planned,
  accesses: Access[],
): Promise<string | undefined> {
  const values = new Map<number, string>();
  for (const access of accesses) {
    const conditions = withArms(access.conditions).filter(
      ({ key, bounds }) => key && bounds.some(({ value }) => numbersIn(value).length > 0),
    );
    const give = (text: string, value: string | null | undefined): void => {
      for (const number of numbersIn(text)) {
        const isList = types[number - 1]?.endsWith("[]") && !value?.startsWith("{");
        if (typeof value === "string" && !values.has(number))
          values.set(number, isList ? `{${JSON.stringify(value)}}` : value);
      }
    };
    const looked = conditions.filter((condition) => lookedUp(condition));
    const row =
      looked.length > 0
        ? await typicalRow(
            sandbox,
            access,
            looked.map((condition) => lookedUp(condition) ?? ""),
          )
        : [];
    for (const [at, { bounds }] of looked.entries()) give(bounds[0]?.value ?? "", row[at]);

    for (const { kind, key, bounds } of conditions) {
      for (const { operator, value } of kind === "range" ? bounds.filter((bound) => isBare(bound.value)) : []) {
        const isLower = operator.startsWith(">");
        // With ORDER BY and LIMIT, an open range is a place to go on from.
        const [from, to] = bounds.length > 1 || access.order ? [0.5, 0.5 + EDGE] : [1 - EDGE, EDGE];
        const percentile = `pg_catalog.percentile_disc(${isLower ? from : to}) WITHIN GROUP (ORDER BY ${key?.text})`;
        give(
          value,
          (
            await sandbox.read(
              `SELECT pg_catalog.json_build_array(${percentile}) ->> 0 FROM ${sampleOf(access.table).from}`,
            )
          )[0]?.[0],
        );
      }
    }
  }

  for (const { limitCount, limitOffset } of nodesOf((await parse(sql)).tree, "SelectStmt")) {
    for (const { number = 0 } of nodesOf(limitCount, "ParamRef")) values.set(number, LIMIT);
    for (const { number = 0 } of nodesOf(limitOffset, "ParamRef")) values.set(number, "0");
  }
  const filtering = nodesIn(root)
    .filter(scansTable)
    .flatMap((node) => conditionsOf(node))
    .flatMap(numbersIn);
  const chosen = types.map(
    (type, at) =>
      values.get(at + 1) ??
      (type === "interval" ? "1 day" : /^(\w*int|integer|numeric|double|real)\b[^[]*$/.test(type) ? "1" : undefined),
  );
  if (chosen.some((value, at) => value === undefined && filtering.includes(at + 1))) return undefined;
  return replaceParameters(sql, (number) => {
    const value = chosen[number - 1];
    return `(${value === undefined ? "NULL" : quoteText(value)}::${types[number - 1]?.replace(/^character(?! varying)/, "bpchar")})`;
  });
}

function numbersIn(text: string): number[] {
  return (withoutStrings(text).match(/(?<=\$)\d+/g) ?? []).map(Number);
}

function isBare(value: string): boolean {
  return /^\(*\$\d+(\)*::[\w ]+)*$/.test(value);
}

/** What to take from a row, so that the condition finds it. */
function lookedUp({ kind, key, bounds }: Condition): string | undefined {
  if (kind === "equal" || kind === "list") return key?.text;
  if (kind !== "contains" || !/^(@>|&&)$/.test(bounds[0]?.operator ?? "")) return undefined;
  return key?.column?.category === "A" ? `${key.text}[1]` : key?.text;
}

/** Of middling frequency. The value of a typical row would be `done` for a status, which is seldom asked for. */
async function typicalRow(sandbox: Sandbox, { table }: Access, keys: string[]): Promise<(string | null)[]> {
  const texts = keys.map((key) => `(${key})::text`).join(", ");
  const [row = []] = await sandbox.read(`
    SELECT * FROM (
      SELECT ${texts}, row_number() OVER (ORDER BY count(*), md5(pg_catalog.json_build_array(${texts})::text)) AS place,
        count(*) OVER () AS places
      FROM ${sampleOf(table).from} WHERE (${texts}) IS NOT NULL GROUP BY ${texts}) found
    WHERE place = (places + 1) / 2`);
  return row;
}
