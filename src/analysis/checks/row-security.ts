import type { Table } from "../../schema/snapshot.js";
import { relationsIn } from "../../sql/relations.js";
import { type CheckContext, PROBE } from "../context.js";
import type { Doubt } from "../doubt.js";
import type { Query } from "../query.js";

/**
 * Row security hides rows with no error, so "none" may only mean "none for you". Any other result is doubted only if
 * it read a table of which nothing at all can be seen, for want of a setting.
 */
export async function hiddenRows(
  context: CheckContext,
  query: Query,
  empty: boolean,
): Promise<(Doubt & { hidesAll: boolean })[]> {
  const { gateway, snapshot } = context;
  const read = new Set(
    relationsIn(query.statement.tree).flatMap(({ schema, name }) => snapshot?.find(schema, name) ?? []),
  );
  const guarded = [...read].filter(({ rowSecurity }) => rowSecurity);
  const notGiven = (table: Table): string[] =>
    table.policySettings.filter((name) => !Object.hasOwn(gateway.bounds.scope.settings, name.toLowerCase()));
  const blind = await unseen(
    context,
    guarded.filter((table) => notGiven(table).length > 0),
  );
  const tables = blind.length > 0 ? blind : empty ? guarded : [];
  if (tables.length === 0) return [];

  const names = tables.map(({ ref }) => ref).join(", ");
  const settings = [...new Set(blind.flatMap(notGiven))];
  const advice =
    settings.length > 0
      ? ` The policies read ${settings.join(", ")}. Set the tenant with --set ${settings[0]}=VALUE, or the settings option.`
      : "";
  const text = `Rows of ${names} may be hidden from this role by row security.${advice}`;
  // It is no fault of the statement, so it must not make a query on another table look better.
  return [{ weight: 0, isFact: true, text, hidesAll: blind.length > 0 }];
}

/** The tables of which no row can be seen. The setting may have come from elsewhere, such as `ALTER ROLE`. */
async function unseen({ gateway }: CheckContext, tables: Table[]): Promise<Table[]> {
  if (tables.length === 0) return [];
  const tests = tables.map(({ ref }) => `EXISTS (SELECT FROM ${ref})`);
  const sql = `SELECT json_build_object('seen', ARRAY[${tests.join(", ")}])::text`;
  const seen = await gateway.hint<boolean[]>(sql, "seen", PROBE.timeoutMs);
  return tables.filter((_, index) => seen?.[index] === false);
}
