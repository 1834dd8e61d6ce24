import type { QueryContext } from "../agent/context.js";
import { type Editor, type WrittenPlan, writePlan } from "../agent/plan.js";
import type { Task } from "../agent/task.js";
import { Plan } from "../edit/plan.js";
import { describeChanges } from "../edit/preview.js";
import { SqlSafetyError } from "../errors.js";
import type { Admitted } from "../gateway/gateway.js";
import { journalsOf } from "../store/open.js";
import { prepareTask, turnOf } from "./ask.js";
import { HostEditor } from "./edit-host.js";
import { type Edited, recordEdit, writeResults } from "./edit-record.js";
import {
  applied,
  type Caveats,
  checkConfirm,
  confirmAndApply,
  describeGap,
  type EditAnswer,
  type EditOptions,
  needsDatabase,
  type Outcome,
  type Preview,
  unapplied,
  withCaveats,
} from "./edit-review.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

/** Changes data as an instruction says. */
export async function edit(session: Session, text: string, given: Options & EditOptions = {}): Promise<EditAnswer> {
  const task = await prepareTask(session, text, given, "edit");
  const edited = await carryOut(task, session.options(given));
  return recordEdit(session, turnOf(task), edited, given);
}

/** The model writes a plan, which is then previewed, agreed to and applied. Tests stand in for it with `write`. */
export async function carryOut(task: Task, options: EditOptions, write = writePlan): Promise<Edited> {
  const { gateway } = task.context;
  checkConfirm(options);
  if (gateway.label === undefined) {
    const unfit = options.propose ? "propose" : options.maxChanges !== undefined && "maxChanges";
    if (unfit) throw needsDatabase(unfit);
    const host = new HostEditor(gateway, options.confirm);
    const written = await write(task, host);
    return reported(written, hostOutcome(written, host), host.affected);
  }

  const editor = new TrialEditor(() => new Plan(gateway, options));
  const written = await write(task, editor);
  const { plan } = editor;
  const outcome =
    failureOf(written) ??
    (await conclude(
      task.context,
      plan,
      { ...caveatsOf(written), instruction: task.question },
      await plan.preview(),
      options,
    ));
  return reported(written, outcome, plan.affected);
}

/** Has a previewed plan agreed to and applied, or stores it as a proposal. */
export async function conclude(
  { gateway }: QueryContext,
  plan: Plan,
  { instruction, ...caveats }: Caveats & { instruction: string },
  trial: Preview,
  options: EditOptions,
): Promise<Outcome> {
  const preview = withCaveats(trial, caveats);
  if (preview.changes.length === 0) return unapplied("", preview.warnings);
  if (options.propose)
    return (await import("./proposals.js")).propose(gateway, plan, { instruction, caveats, trial }, options);
  const { journal } = journalsOf(options.store);
  return confirmAndApply(preview, options, () => plan.apply({ journal, instruction }));
}

/** For a `Database`: each write is only tried, after those before it. */
class TrialEditor implements Editor {
  readonly isImmediate = false;
  plan: Plan;

  constructor(private readonly emptyPlan: () => Plan) {
    this.plan = emptyPlan();
  }

  async add(statement: Admitted): ReturnType<Editor["add"]> {
    const step = await this.plan.add(statement);
    return step ? { affected: step.affected, summary: describeChanges(step.changes) } : "no rows";
  }

  discard(): void {
    this.plan = this.emptyPlan();
  }
}

function hostOutcome(written: WrittenPlan, host: HostEditor): Outcome {
  const failure = written.statements.length === 0 && failureOf(written);
  if (failure) return failure;
  const caveats = caveatsOf(written);
  if (written.setback === "declined")
    caveats.warnings.push("A later statement was declined. Those before it stay applied.");
  return applied(host.changes, { ...caveats, warnings: [...caveats.warnings, ...host.warnings] });
}

/** Why there is nothing to preview: the plan is empty, or the model gave up on its last write. */
function failureOf(written: WrittenPlan): Outcome | undefined {
  const { statements, setback, gaps, answer, warnings } = written;
  const isEmpty = statements.length === 0;
  const told = gaps.length > 0 ? caveatsOf(written).warnings : [...warnings, ...questionsIn(answer)];
  if (setback instanceof Error) {
    // An answer is shown to the model in later turns, and the server's message may quote a row.
    const isOwn = setback instanceof SqlSafetyError;
    const why = isOwn ? setback.message : `${setback.sqlstate ? "PostgreSQL" : "The QueryFn"} refused the statement.`;
    if (isEmpty && gaps.length < 2) return unapplied(why, isOwn ? [] : [setback.message]);
    return unapplied(isEmpty ? why : `The edit is not whole without its last statement. ${why}`, told);
  }
  if (!isEmpty) return undefined;
  const none = gaps.length > 0 ? "No write of the model's could be used." : "The model proposed no change.";
  return unapplied({ "no rows": "The statement meets no rows.", declined: "", none }[setback ?? "none"], told);
}

function caveatsOf(written: WrittenPlan): Caveats {
  const notes = notesOf(written);
  const warnings = [
    ...(notes.gaps ?? []),
    ...written.warnings,
    ...written.missed.map((sql) => `Another statement met no rows, and is not part of this edit: ${sql}`),
    ...(notes.gaps && notes.modelWords ? [`The model says: ${notes.modelWords}`] : []),
  ];
  return { ...notes, warnings };
}

function notesOf({ gaps, answer }: WrittenPlan): Pick<Preview, "gaps" | "modelWords"> {
  return { ...(gaps.length > 0 && { gaps: gaps.map(describeGap) }), ...(answer && { modelWords: answer }) };
}

/** Adds the model's words, and its reads and writes in the order in which they came. */
function reported(written: WrittenPlan, outcome: Outcome, affected: (number | null)[]): Edited {
  const writes = new Map(writeResults(written.statements, outcome, affected).map((write) => [write.sql, write]));
  const unlisted = [...writes.values()].filter((write) => !written.results.some(({ sql }) => sql === write.sql));
  const results = [...written.results.map((result) => writes.get(result.sql) ?? result), ...unlisted];
  return { ...outcome, ...notesOf(written), results };
}

function questionsIn(text: string): string[] {
  const questions = text.split(/(?<=[.!?])\s+|(?<=[。！？\n])/).filter((sentence) => /[?？]\s*$/.test(sentence));
  return questions.length > 0 ? [`The model asks: ${questions.join(" ").trim()}`] : [];
}
