import { type Editor, planningEditor, type Step } from "../edit/editor.js";
import { hostEditor } from "../edit/host.js";
import { type Change, type Confirm, describeChanges } from "../edit/preview.js";
import { ModelError, PgtalkError, SqlSafetyError, UsageError } from "../errors.js";
import type { Admitted } from "../gateway/gateway.js";
import type { Rows } from "../gateway/rows.js";
import { admitWrite, isRead } from "../gateway/write-policy.js";
import { parse } from "../sql/parse.js";
import { as } from "../sql/tree.js";
import { shapeOf, type Write, writesIn } from "../sql/writes.js";
import { type Failure, isSqlError } from "./attempt.js";
import type { QueryContext } from "./context.js";
import { reportError } from "./report.js";
import type { Finding, Task } from "./task.js";
import type { ToolResult } from "./tools.js";

export interface EditOptions {
  /** Is shown the preview, or with a `QueryFn` each write. Without it, the edit is applied. */
  confirm?: Confirm | undefined;
  /** An edit that changes more rows is refused, cascades and triggers included. Default 1,000. Needs a `Database`. */
  maxChanges?: number | undefined;
}

export interface EditOutcome {
  /** False if nothing was written, or `confirm` declined. */
  applied: boolean;
  /** What was applied, as the database reported it. */
  changes: Change[];
  /** For `undo`. Undefined if there is nothing that it can take back. */
  undoId: string | undefined;
}

/** @internal */
export type Edited = EditOutcome & { finding: Finding };

interface Failed {
  writes: Write[];
  error: Failure["error"];
}

const NOTHING = "Nothing was changed";
const NO_ROWS = "The statement meets no rows";

/** @internal Lets a model propose writes, and then has them previewed, agreed to and applied. */
export async function runEdit(
  task: Task,
  run: (task: Task) => Promise<Finding>,
  options: EditOptions,
): Promise<Edited> {
  const edit = new Edit(task.context, options);
  const write = async (sql: string): Promise<ToolResult | undefined> =>
    (await isRead(sql)) ? undefined : edit.propose(sql);
  const finding = await run({ ...task, write }).catch((error) => edit.cutShort(error));
  if (finding.answer) task.context.emit({ type: "thinking", text: finding.answer });
  return edit.finish(task.question, finding);
}

/** @internal The same path, for one statement that the user typed. A refusal or a failure is thrown. */
export async function runWrite(context: QueryContext, sql: string, options: EditOptions): Promise<Edited> {
  const edit = new Edit(context, options);
  await edit.add(await edit.admit(sql));
  return edit.finish(sql, { answer: "", results: [], warnings: [] });
}

class Edit {
  readonly #editor: Editor;
  readonly #taken: Admitted[] = [];
  /** Writes that failed, until a later one takes their place. */
  #failures: Failed[] = [];
  /** Writes that met no rows. */
  #missed: string[] = [];
  /** Why the latest write was not taken. */
  #setback: Failure["error"] | "no rows" | "declined" | undefined;

  constructor(
    private readonly context: QueryContext,
    { confirm, maxChanges }: EditOptions,
  ) {
    const { gateway } = context;
    if (confirm !== undefined && typeof confirm !== "function") {
      throw new UsageError("invalid_option", "confirm must be a function.");
    }
    const isHost = gateway.label === undefined;
    if (isHost && maxChanges !== undefined) {
      throw new UsageError("needs_database", "maxChanges needs a Database from connect(): a QueryFn allows no trial.");
    }
    this.#editor = isHost ? hostEditor(gateway, confirm) : planningEditor(gateway, confirm, maxChanges);
  }

  admit(sql: string): Promise<Admitted> {
    const { gateway, snapshot } = this.context;
    return admitWrite(gateway, sql, ({ schemaname, relname = "" }) => snapshot?.find(schemaname, relname)?.columns);
  }

  async add(statement: Admitted): ReturnType<Editor["add"]> {
    const step = await this.#editor.add(statement);
    if (typeof step !== "string") this.#taken.push(statement);
    if (step === "no rows") this.#missed.push(statement.text);
    if (step !== "no rows" || !(this.#setback instanceof Error))
      this.#setback = typeof step === "string" ? step : undefined;
    return step;
  }

  /** The model is told counts, and never a value of any row. */
  async propose(sql: string): Promise<ToolResult> {
    const { emit, privacy } = this.context;
    const notTaken = (text: string, code: string): ToolResult => {
      emit({ type: "result", error: text, code });
      return { text, failed: true };
    };
    const tree = (await parse(sql).catch(() => undefined))?.tree;
    const control = this.#control(as(tree, "TransactionStmt")?.kind);
    if (control) return control;
    const writes = tree ? writesIn(tree) : [];
    let tried = false;
    emit({ type: "query", sql });
    try {
      const statement = await this.admit(sql);
      tried = true;
      if (this.#taken.some(({ tree }) => shapeOf(tree) === shapeOf(statement.tree))) {
        return notTaken("This statement is part of the edit already, and runs only once.", "repeated_write");
      }
      const step = await this.add(statement);
      if (step === "declined") return notTaken("The user declined. Send no more statements.", "declined");
      emit({ type: "result", rowCount: step === "no rows" ? 0 : (step.affected ?? 0), truncated: false });
      if (step === "no rows") return { text: `${NO_ROWS}, and was left out. Check its conditions.`, failed: true };
      this.#failures = this.#failures.filter((failure) => !writes.some((write) => replaces(write, failure)));
      const success = { sql, statement, rows: countRow(step.affected), repairs: [], withheld: [false], doubts: [] };
      return { text: this.#report(step), failed: false, success: { ok: true, ...success } };
    } catch (error) {
      if (!isSqlError(error)) throw error;
      emit({ type: "result", error: error.message, code: error.code });
      this.#setback = error;
      if (tree && error.code !== "unknown_table") this.#failures.push({ writes, error });
      // With no statement there was no trial, and so no row that the error could quote.
      const text = await reportError(tried ? sql : "SELECT", error, privacy);
      return { text, failed: true, sqlstate: "sqlstate" in error ? error.sqlstate : undefined };
    }
  }

  /** Models wrap their writes in BEGIN and COMMIT out of habit, and mean it when they send ROLLBACK. */
  #control(kind: string | undefined): ToolResult | undefined {
    if (/_(BEGIN|START|COMMIT)$/.test(kind ?? "")) {
      const how = this.#editor.isImmediate ? "at once" : "together, after your last reply";
      return { text: `That is not needed, and was not run. Your writes are applied ${how}.`, failed: false };
    }
    if (kind !== "TRANS_STMT_ROLLBACK" || !this.#editor.discard) return undefined;
    this.#editor.discard();
    this.#taken.length = 0;
    [this.#failures, this.#missed, this.#setback] = [[], [], undefined];
    return { text: "Every planned write was dropped. Nothing has been changed.", failed: false, discarded: true };
  }

  /** What a host has already applied must be reported, whatever became of the model. */
  cutShort(error: unknown): Finding {
    if (this.#taken.length === 0 || !(error instanceof PgtalkError)) throw error;
    if (this.#editor.isImmediate) {
      return { answer: "", results: [], warnings: [`The edit was cut short, and may be incomplete. ${error.message}`] };
    }
    throw error instanceof ModelError
      ? new ModelError(error.code, `${NOTHING}. ${error.message}`, { cause: error })
      : error;
  }

  async finish(instruction: string, finding: Finding): Promise<Edited> {
    const setback = this.#setback;
    const failure = setback instanceof Error ? setback : undefined;
    const unapplied = (answer: string, warnings: string[] = []): Edited => ({
      finding: { answer, results: this.#results(finding, () => 0), warnings },
      applied: false,
      changes: [],
      undoId: undefined,
    });
    // Half of what was meant may be worse than none of it.
    if (failure && (this.#taken.length === 0 || !this.#editor.isImmediate)) {
      const why = this.#taken.length === 0 ? "" : " The edit is not whole without its last statement.";
      // An answer is shown to the model in later turns, and the server's message may quote a row.
      if (failure instanceof SqlSafetyError) return unapplied(`${NOTHING}.${why} ${failure.message}`);
      const who = failure.sqlstate ? "PostgreSQL" : "The QueryFn";
      return unapplied(`${NOTHING}.${why} ${who} refused the statement.`, [failure.message]);
    }
    if (this.#taken.length === 0) {
      const why = { "no rows": ` ${NO_ROWS}.`, declined: "", none: " The model proposed no change." };
      const answer = `${NOTHING}.${why[typeof setback === "string" ? setback : "none"]}`;
      return unapplied(answer, [...finding.warnings, ...questionsIn(finding.answer)]);
    }
    const errors = new Set([...this.#failures.map(({ error }) => error), ...(failure ? [failure] : [])]);
    const caveats = [
      ...finding.warnings,
      ...[...errors].map(({ message }) => `Another statement failed, and is not part of this edit: ${message}`),
      ...this.#missed.map((sql) => `Another statement met no rows, and is not part of this edit: ${sql}`),
      ...(setback === "declined" ? ["A later statement was declined. Those before it stay applied."] : []),
    ];
    const ending = await this.#editor.finish(instruction, caveats);
    if (!ending) return unapplied(`${NOTHING}.`);
    const { changes, undoId, affected, warnings } = ending;
    const answer = `Applied: ${describeChanges(changes) || "the statements ran, and no changed row was reported"}.`;
    const results = this.#results(finding, (at) => affected[at] ?? null);
    return { finding: { answer, results, warnings }, applied: true, changes, undoId };
  }

  #report({ affected, changes }: Step): string {
    const state = this.#editor.isImmediate
      ? "Applied."
      : "Planned. It is applied after your last reply, so reads do not show it yet. ROLLBACK drops all that is planned.";
    const total = changes.length > 0 ? `\nThe edit so far: ${describeChanges(changes)}.` : "";
    return `affected_rows: ${affected ?? "not reported"}\n${state}${total}`;
  }

  /** The reads and the writes in the order in which they came, each write with the count that it ended on. */
  #results({ results }: Finding, affected: (at: number) => Step["affected"]): Finding["results"] {
    const writes = new Map(this.#taken.map(({ text }, at) => [text, { sql: text, ...countRow(affected(at)) }]));
    const unlisted = [...writes.values()].filter((write) => !results.some(({ sql }) => sql === write.sql));
    return [...results.map((result) => writes.get(result.sql) ?? result), ...unlisted];
  }
}

/** A slip in the SQL is mended by any write to that table. One that the data refused needs a write to the same rows. */
function replaces({ target, node }: Write, { writes, error }: Failed): boolean {
  const isSlip = error instanceof SqlSafetyError || /^(42|22P02)/.test(error.sqlstate ?? "");
  const rowsOf = (write: Write["node"]): string => shapeOf(write.whereClause ?? null);
  return writes.some((old) => old.target.relname === target.relname && (isSlip || rowsOf(old.node) === rowsOf(node)));
}

function countRow(count: Step["affected"]): Rows {
  return { columns: ["affected_rows"], kinds: ["number"], cells: [[count?.toString() ?? null]], truncated: false };
}

/** Of a model's words only its questions are passed on: the rest may claim a change that was never made. */
function questionsIn(text: string): string[] {
  const questions = text.split(/(?<=[.!?])\s+|(?<=[。！？\n])/).filter((sentence) => /[?？]\s*$/.test(sentence));
  return questions.length > 0 ? [`The model asks: ${questions.join(" ").trim()}`] : [];
}
