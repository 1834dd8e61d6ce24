import type { CompleterResult } from "node:readline";
import { safeLine } from "../../render/terminal.js";

interface Choices {
  commands: string[];
  sessions: string[];
  tables: string[];
}

/** What Tab offers for a line up to the cursor, and the part of it that would be replaced. */
export function complete(line: string, { commands, sessions, tables }: Choices): CompleterResult {
  const among = (choices: string[], typed: string): CompleterResult => [
    choices.filter((choice) => choice.toLowerCase().startsWith(typed.toLowerCase())).map(safeLine),
    typed,
  ];
  if (/^\/\S*$/.test(line)) return among(commands, line);
  const session = /^\/resume\s+(.*)$/.exec(line)?.[1];
  if (session !== undefined) return among(sessions, session);
  return among(tables, /(?:"[^"]*"|[\p{L}\d_$.])*(?:"[^"]*)?$/u.exec(line.slice(-200))?.[0] ?? "");
}
