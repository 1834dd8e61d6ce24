import type { Gateway } from "../gateway/gateway.js";
import { withoutLiterals } from "../sql/literals.js";
import { parseAll } from "../sql/parse.js";
import { relationsIn } from "../sql/relations.js";

const LONGEST = 1000;

/** Someone else's statement as it may be shown: without its literals, and only if it keeps to the `tables` option. */
export async function shownStatement(gateway: Gateway, sql: string): Promise<string | undefined> {
  if (!(await keepsToTables(gateway, sql))) return undefined;
  const text = withoutLiterals(sql);
  return text.length > LONGEST ? `${text.slice(0, LONGEST).toWellFormed()} …` : text || undefined;
}

/** Its author's search path is not known, so a bare name must be listed bare. */
export async function keepsToTables({ bounds }: Gateway, sql: string): Promise<boolean> {
  const { tables } = bounds.scope;
  if (!tables) return true;
  const named = relationsIn(await parseAll(sql).catch(() => []));
  return named.length > 0 && named.every((table) => tables.has({ ...table, visible: true }));
}
