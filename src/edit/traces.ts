import type { Actor } from "./transaction.js";

// A log may record the connection, who acts, or the time in whole seconds. Two trials agree on those, and the apply does
// not. A column is taken for such a record only if the SQL that fills it asks for one, and every value looks like it.

export interface Trace {
  /** What SQL says to get it. */
  source: RegExp;
  isIn(cell: string): boolean;
}

export const CLOCK_SOURCE = String.raw`\b(now\(|(clock|statement|transaction)_timestamp|current_(date|time)|localtime|random\()`;
export const ROLE_SOURCE = String.raw`\b(current_user|session_user|current_role)\b`;
const NEAR_SECONDS = 600;

export function tracesOf({ role, login, connection, today, epoch }: Actor): Trace[] {
  const [who, where] = [anyOf([role, login]), anyOf(connection)];
  return [
    // A role's bare name is compared as "whoever acts", and needs no excuse.
    { source: new RegExp(ROLE_SOURCE, "i"), isIn: (cell) => cell !== role && cell !== login && who.test(cell) },
    { source: /\b(pg_backend_pid|inet_client_(addr|port))\b/i, isIn: (cell) => where.test(cell) },
    {
      source: new RegExp(CLOCK_SOURCE, "i"),
      isIn: (cell) => cell.startsWith(today) || Math.abs(Number(cell) - epoch) < NEAR_SECONDS,
    },
  ];
}

export function escaped(text: string): string {
  return text.replace(/\W/g, "\\$&");
}

function anyOf(words: string[]): RegExp {
  return new RegExp(String.raw`(?<!\w)(${words.map(escaped).join("|")})(?!\w)`);
}
