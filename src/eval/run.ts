import type { Options } from "../app/options.js";
import { ConnectionError, PgtalkError, SqlExecutionError } from "../errors.js";
import { readText } from "../files/files.js";
import { type Database, gatewayFor } from "../gateway/database.js";
import { openScratch } from "../gateway/scratch.js";
import { openModel } from "../model/open.js";
import { type Case, readSet, readSetFile, spread } from "./cases.js";
import { judge, type Verdict } from "./judge.js";
import { Progress } from "./progress.js";
import { type Report, reportOf } from "./report.js";

export interface Evaluation {
  folder: string;
  limit?: number | undefined;
  databases?: string[] | undefined;
  baseline?: boolean | undefined;
  /** Forgets what an interrupted run had judged. */
  restart?: boolean | undefined;
  /** Where scratch databases are made; undefined for PGlite. */
  server: string | undefined;
  /** Lends the user's own database, for these files of cases, which come with no NAME.sql. */
  withOwn(names: string[], work: (database: Database) => Promise<Report>): Promise<Report>;
  /** Called first with what an interrupted run had judged, and then after each conversation. */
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
  const scripts = new Map<string, string>();
  for (const [name, path] of set.scripts) if (names.includes(name)) scripts.set(name, await readSetFile(path));

  async function run(own?: Database): Promise<Report> {
    const model = cases.some((each) => each.gold) ? (await openModel(options, options)).name : undefined;
    if (model) options.onEvent?.({ type: "model", name: model });
    const { apiKey, ...settings } = options;
    const notes = typeof options.notes === "string" ? await readText(options.notes) : undefined;
    const label = own && gatewayFor(own).label;
    const progress = new Progress([model, baseline, settings, notes, label, [...scripts], cases]);
    if (evaluation.restart) await progress.clear();
    const done = await progress.load();
    const verdicts = (): Verdict[] => conversations.flatMap((_, position) => done.get(position) ?? []);
    evaluation.onProgress(verdicts(), cases.length);

    async function judgeAll(database: Database, waiting: [number, Case[]][]): Promise<void> {
      for (const [position, conversation] of waiting) {
        const judged = await judge(database, conversation, options, baseline);
        await progress.add(position, judged);
        done.set(position, judged);
        evaluation.onProgress(verdicts(), cases.length);
      }
    }
    for (const name of names) {
      const waiting = [...conversations.entries()].filter(([at, [first]]) => first?.database === name && !done.has(at));
      const script = scripts.get(name);
      if (waiting.length === 0) continue;
      if (script !== undefined) {
        const scratch = await openScratch(evaluation.server, script, options.signal).catch((cause) => {
          throw loadFailure(name, cause);
        });
        await judgeAll(scratch, waiting).finally(() => scratch.close());
      } else if (own) await judgeAll(own, waiting);
    }
    await progress.clear();
    return reportOf(verdicts(), model, baseline);
  }

  const unscripted = names.filter((name) => !scripts.has(name));
  return unscripted.length > 0 ? evaluation.withOwn(unscripted, run) : run();
}

function loadFailure(name: string, cause: unknown): unknown {
  const ofScript =
    cause instanceof SqlExecutionError || (cause instanceof ConnectionError && cause.code === "embedded_failed");
  if (!ofScript) return cause;
  return new PgtalkError("load_failed", `${name}.sql could not be loaded. ${cause.message}`, { cause });
}
