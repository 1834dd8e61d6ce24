import type { Emit } from "../../agent/events.js";
import { countFrom } from "../../config/kinds.js";
import { UsageError } from "../../errors.js";
import type { Verdict } from "../../eval/judge.js";
import type { Report, Tally } from "../../eval/report.js";
import { type Evaluation, evaluate } from "../../eval/run.js";
import type { Rows } from "../../gateway/rows.js";
import { renderTable } from "../../render/table.js";
import { type Context, withModel } from "../context.js";
import { namesDatabase, withDatabase } from "../database.js";
import { counted, isLive, print, printJson, say, screenOf, showStatus, tell } from "../screen.js";

interface EvalFlags {
  limit?: string;
  databases?: string;
  baseline?: boolean;
  wording: boolean;
  restart?: boolean;
}

const OUTCOMES: Record<Verdict["outcome"], string> = {
  right: "right",
  wrong: "wrong",
  failed: "failed to run",
  declined: "wrongly declined",
  gold_failed: "with faulty gold",
};

export async function evalSet(context: Context, folder: string, flags: EvalFlags): Promise<void> {
  const { settings } = context;
  const meter = new Meter(context.onEvent);
  const evaluation: Evaluation = {
    folder,
    limit: limitOf(flags),
    databases: flags.databases?.split(",").map((name) => name.trim()),
    baseline: flags.baseline,
    restart: flags.restart,
    server: settings.demo ? undefined : settings.dbUrl,
    withOwn([name], work) {
      if (namesDatabase(settings)) return withDatabase(context, work);
      const advice = `Put ${name}.sql beside it, or name the database that it asks about with --db-url.`;
      throw new UsageError("no_database", `${name}.jsonl has no database. ${advice}`);
    },
    onProgress: meter.onProgress,
  };
  // Nobody is asked about a costly query: a score must not hang on what a person says.
  const own = { onEvent: meter.onEvent, allowCostly: undefined, wording: flags.wording };
  const report = await withModel(context, (options) => evaluate(evaluation, { ...options, ...own })).catch((error) => {
    if (meter.judged > 0) tell(`${counted(meter.judged, "verdict")} kept. Run the same command to go on.`);
    throw error;
  });
  if (context.json) printJson(report);
  else printReport(report);
}

function limitOf({ limit }: EvalFlags): number | undefined {
  const count = countFrom(1, Infinity).read(limit);
  if (limit === undefined || count !== undefined) return count;
  throw new UsageError("wrong_usage", `--limit must be a whole number of 1 or more, not ${JSON.stringify(limit)}.`);
}

/** Shows the run as a whole, in place of each question's steps: a status on a terminal, and else a line a percent. */
class Meter {
  judged = 0;
  #status = "";
  readonly #told = new Set<string>();

  constructor(private readonly show: Emit) {}

  readonly onEvent: Emit = (event) => {
    const isNews = (event.type === "model" || event.type === "notice") && this.#isNew(JSON.stringify(event));
    if (!isNews && event.type !== "progress") return;
    this.show(event);
    if (this.#status) showStatus(this.#status);
  };

  readonly onProgress = (verdicts: Verdict[], total: number): void => {
    const judged = verdicts.length;
    if (judged > 0 && !this.#status)
      tell(`Resuming after ${counted(judged, "case")}. To start afresh, give --restart.`);
    const right = verdicts.filter(({ outcome }) => outcome === "right").length;
    const left = (verdicts.reduce((sum, { seconds }) => sum + seconds, 0) / judged) * (total - judged);
    this.judged = judged;
    this.#status = `${judged} of ${total} judged, ${right} right${left >= 1 ? `, about ${duration(left)} left` : ""}`;
    if (isLive(process.stderr)) showStatus(this.#status);
    else if (this.#isNew(percent(judged / total, 0))) tell(this.#status);
  };

  #isNew(key: string): boolean {
    return this.#told.size < this.#told.add(key).size;
  }
}

/** The failures come first, so that the score is what stays on the screen. */
function printReport(report: Report): void {
  const { total, correct, warnings, usage } = report;
  for (const { id, outcome, question, sql, detail, warnings } of report.failures) {
    say(`${id}: ${OUTCOMES[outcome]}`, "bold");
    const lines = [question, sql, detail, ...warnings.map((warning) => `Warning: ${warning}`)];
    say(`${lines.filter(Boolean).join("\n").replace(/^/gm, "  ")}\n`);
  }
  if (Object.keys(report.categories).length > 1) print(`${renderTable(categoryRows(report), screenOf())}\n`);

  say(`${correct} of ${total} right: ${percent(report.accuracy)} (95% interval ${range(report)})`, "bold");
  const named = Object.entries(OUTCOMES).flatMap(([outcome, name]) => {
    const count = report.failures.filter((failure) => failure.outcome === outcome).length;
    return count > 0 ? `${count} ${name}` : [];
  });
  if (named.length > 0) say(`The rest: ${named.join(", ")}`);
  if (report.model !== undefined) {
    const { wrong, wrongWarned, rightWarned } = warnings;
    say(`With a warning: ${wrongWarned} of ${wrong} wrong answers, ${rightWarned} of ${correct} right ones`);
    say(`Model: ${report.model}${report.baseline ? ", with the plain prompt" : ""}`);
    say(`Usage: ${counted(usage.calls, "call")}, ${usage.inputTokens} tokens in, ${usage.outputTokens} out`);
  }
  say(`Time: ${duration(report.seconds)}`);
}

function categoryRows({ categories }: Report): Rows {
  return {
    columns: ["category", "right", "of", "accuracy", "95% interval"],
    kinds: ["text", "number", "number", "number", "text"],
    cells: Object.entries(categories).map(([name, tally]) => [
      name,
      String(tally.correct),
      String(tally.total),
      percent(tally.accuracy),
      range(tally),
    ]),
    truncated: false,
  };
}

function percent(share: number, digits = 1): string {
  return `${(100 * share).toFixed(digits)}%`;
}

function range({ interval: [low, high] }: Tally): string {
  return `${percent(low)} to ${percent(high)}`;
}

function duration(seconds: number): string {
  return seconds < 120 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`;
}
