import { qualifiedName } from "../../sql/quote.js";
import type { Index } from "./indexes.js";

/** A name may hold a line break, which would end the comment. */
export function comment(text: string): string {
  return `-- ${text.replace(/[\r\n]+/g, " ")}`;
}

/** Statements that wait for a strong lock queue every query behind them, so these give up soon. */
export function withLockTimeout(...statements: string[]): string {
  return ["BEGIN;", "SET LOCAL lock_timeout = '2s';", ...statements, "COMMIT;"].join("\n");
}

export function dropIndex(index: Index): string {
  if (!index.isPartitioned) return `DROP INDEX CONCURRENTLY ${qualifiedName(index)};`;
  const caveat = comment("A partitioned index cannot be dropped concurrently. This blocks its table for a moment.");
  return `${caveat}\n${withLockTimeout(`DROP INDEX ${qualifiedName(index)};`)}`;
}

export function alterSystem(settings: Record<string, string | number>): string {
  const changes = Object.entries(settings).map(([name, value]) => `ALTER SYSTEM SET ${name} = ${value};`);
  return [...changes, "SELECT pg_reload_conf();"].join("\n");
}
