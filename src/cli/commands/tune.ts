import type { Session } from "../../app/session.js";
import { type Block, describePlan, describeTuning, explainSql, tuneSql } from "../../app/tune.js";
import { UsageError } from "../../errors.js";
import { highlightSql } from "../../render/highlight.js";
import { type Context, queryOptions } from "../context.js";
import { withSession } from "../database.js";
import { textOf } from "../input.js";
import { print, printJson, prose, screenOf, showStatus } from "../screen.js";

interface TuneFlags {
  measure?: boolean;
  maxCopy?: string;
}

export async function tune(context: Context, words: string[], flags: TuneFlags): Promise<void> {
  if (flags.maxCopy !== undefined && !flags.measure) throw new UsageError("wrong_usage", "--max-copy needs --measure.");
  bytesOf(flags.maxCopy);
  if (words.length === 1 && /^\S+\.sql$/i.test(words[0] ?? "")) {
    throw new UsageError("wrong_usage", `To tune a file, give it on stdin: pgtalk tune - < ${words[0]}`);
  }
  const script = words.length > 0 ? await textOf(words, context.signal) : undefined;
  return withSession(context, (session) => tuneTurn(context, session, script, flags));
}

export async function tuneTurn(
  context: Context,
  session: Session,
  script: string | undefined,
  { measure, maxCopy }: TuneFlags = {},
): Promise<void> {
  showStatus("Planning");
  const tuning = await tuneSql(session, script, { measure, maxCopyBytes: bytesOf(maxCopy) }, queryOptions(context));
  if (context.json) printJson(tuning);
  else printBlocks(describeTuning(tuning));
}

export async function explainTurn(
  context: Context,
  session: Session,
  sql: string,
  how: { analyze?: boolean } = {},
): Promise<void> {
  showStatus("Planning");
  const plan = await explainSql(session, sql, how, queryOptions(context));
  if (context.json) printJson(plan);
  else printBlocks(describePlan(plan));
}

function bytesOf(size: string | undefined): number | undefined {
  if (size === undefined) return undefined;
  const [, count, unit = "m"] = /^(\d+(?:\.\d+)?) ?(?:([mgt])b?)?$/.exec(size.toLowerCase()) ?? [];
  const bytes = Number(count) * 1024 ** (2 + "mgt".indexOf(unit));
  if (bytes >= 2 ** 20) return bytes;
  throw new UsageError(
    "invalid_option",
    `--max-copy takes a size of 1MB or more, such as 500MB or 2GB, not "${size}".`,
  );
}

const STYLES = { heading: "bold", text: undefined, aside: "dim", warning: "yellow" } as const;

function printBlocks(blocks: Block[]): void {
  const screen = screenOf();
  const lines = blocks.map(({ kind, text }, at) => {
    const opens = at > 0 && (kind === "heading" || blocks[at - 1]?.kind === "aside");
    return (opens ? "\n" : "") + (kind === "sql" ? highlightSql(text, screen) : prose(text, screen, STYLES[kind]));
  });
  print(lines.join("\n"));
}
