import type { Options } from "../agent/conversation.js";
import { PgtalkError, UsageError } from "../errors.js";
import { readText } from "../files/files.js";
import { type Database, gatewayFor } from "../gateway/database.js";
import { openScratch } from "../gateway/scratch.js";
import { openModel } from "../model/open.js";
import { type Case, readSet, spread } from "./cases.js";
import { judge, type Verdict } from "./judge.js";
import { Progress } from "./progress.js";
import { type Report, reportOf } from "./report.js";

export interface Evaluation {
  folder: string;
  limit?: number | undefined;
  databases?: string[] | undefined;
  baseline?: boolean | undefined;
  /** Where scratch databases are made; undefined for PGlite. */
  server: string | undefined;
  /** Opens the user's own database, for cases that come with no NAME.sql. */
  own(): Promise<Database>;
  onProgress(verdicts: Verdict[], total: number): void;
}

/** A result that is cut short cannot be compared, so far more rows are let through than for a person. */
const MOST_ROWS = 100_000;

/** Scores a question set. A run that was interrupted goes on where it stopped. */
export async function evaluate(evaluation: Evaluation, given: Options): Promise<Report> {
  const { folder, limit = Infinity, baseline = false } = evaluation;
  const options = { ...given, maxRows: given.maxRows ?? MOST_ROWS };
  const set = await readSet(folder, evaluation.databases);
  const conversations = spread(set.conversations, limit);
  const cases = conversations.flat();
  const names = [...new Set(cases.map((each) => each.database))];
  const scripts = new Map<string, string | undefined>();
  for (const [name, path] of set.scripts) if (names.includes(name)) scripts.set(name, await readText(path));

  const own = names.every((name) => scripts.has(name)) ? undefined : await evaluation.own();
  try {
    const model = cases.some((each) => each.gold) ? (await openModel(options, options)).name : undefined;
    const { apiKey, ...settings } = options;
    const notes = options.notes && (await readText(options.notes));
    const progress = new Progress([
      model,
      baseline,
      settings,
      notes,
      own && gatewayFor(own).label,
      [...scripts],
      cases,
    ]);
    const done = await progress.load();
    const verdicts = (): Verdict[] => conversations.flatMap((_, position) => done.get(position) ?? []);
    evaluation.onProgress(verdicts(), cases.length);

    for (const name of names) {
      const waiting = [...conversations.entries()].filter(([at, [first]]) => first?.database === name && !done.has(at));
      if (waiting.length === 0) continue;
      const script = scripts.get(name);
      const scratch = script === undefined ? undefined : await load(evaluation, name, script, options.signal);
      try {
        for (const [position, conversation] of waiting) {
          const judged = await judge((scratch ?? own) as Database, conversation as Case[], options, baseline);
          await progress.add(position, judged);
          done.set(position, judged);
          evaluation.onProgress(verdicts(), cases.length);
        }
      } finally {
        await scratch?.close();
      }
    }
    await progress.clear();
    return reportOf(verdicts(), model, baseline);
  } finally {
    await own?.close();
  }
}

async function load(
  { server }: Evaluation,
  name: string,
  script: string,
  signal: AbortSignal | undefined,
): Promise<Database> {
  try {
    return await openScratch(server, script, signal);
  } catch (cause) {
    if (!(cause instanceof PgtalkError) || cause instanceof UsageError) throw cause;
    throw new PgtalkError("load_failed", `${name}.sql could not be loaded. ${cause.message}`, { cause });
  }
}
