import { isSqlError, ModelError, PgtalkError } from "../errors.js";
import type { Admitted } from "../gateway/gateway.js";
import type { Rows } from "../gateway/rows.js";
import { admitWrite, isRead } from "../gateway/write-policy.js";
import { outlineWrites } from "../sql/outline.js";
import { parse } from "../sql/parse.js";
import { isOneOf, looseTokens } from "../sql/tokens.js";
import { as } from "../sql/tree.js";
import { shapeOf } from "../sql/writes.js";
import { runAgent } from "./agent.js";
import type { Failure } from "./attempt.js";
import type { QueryContext } from "./context.js";
import { type Gap, Gaps } from "./gaps.js";
import { reportError } from "./report.js";
import type { Finding, Task } from "./task.js";
import type { ToolResult } from "./tools.js";

/** What takes a model's writes, one by one. With a `Database` it only tries them. */
export interface Editor {
  /** Whether a write that is taken has been applied, as through a `QueryFn`. */
  readonly isImmediate: boolean;
  /** `gaps` are those that the plan would still have. Only an immediate editor declines, or holds a write back. */
  add(statement: Admitted, gaps: readonly Gap[]): Promise<Step | "no rows" | "declined" | "held">;
  /** Drops every write so far. */
  discard(): void;
}

interface Step {
  /** How many rows it wrote itself; null if a host did not say. */
  affected: number | null;
  /** All that it changes, as counts. */
  summary: string;
}

/** What a model made of an instruction. `answer` holds its last words, which nothing has checked. */
export interface WrittenPlan extends Finding {
  statements: Admitted[];
  gaps: readonly Gap[];
  /** Writes that met no rows, and were left out. */
  missed: string[];
  /** Why the last write was not taken, if it was not. */
  setback: Failure["error"] | "no rows" | "declined" | undefined;
}

/** Statements that an edit refuses, and that were meant to change something. */
const OTHER_CHANGES = ["alter", "call", "comment", "copy", "create", "do", "drop", "grant", "refresh", "revoke"];

/** Has a model write the statements for an instruction. The caller previews, confirms and applies them. */
export async function writePlan(task: Task, editor: Editor, run = runAgent): Promise<WrittenPlan> {
  const planner = new Planner(task.context, editor);
  const finding = await run({
    ...task,
    write: (sql) => planner.write(sql),
    noteLost: (sql, reason) => planner.addGap({ sql, reason, code: "fragment" }),
  }).catch((error) => planner.cutShort(error));
  if (finding.answer) task.context.emit({ type: "thinking", text: finding.answer });
  const { statements, gaps, missed, setback } = planner;
  return { ...finding, statements, gaps: gaps.open, missed, setback };
}

export function admitEdit({ gateway, snapshot }: QueryContext, sql: string): Promise<Admitted> {
  return admitWrite(gateway, sql, ({ schemaname, relname = "" }) => snapshot?.find(schemaname, relname)?.columns);
}

/** A write's entry among an answer's results. */
export function countRow(count: Step["affected"]): Rows {
  return { columns: ["affected_rows"], kinds: ["number"], cells: [[count?.toString() ?? null]], truncated: false };
}

class Planner {
  statements: Admitted[] = [];
  gaps: Gaps;
  missed: string[] = [];
  setback: WrittenPlan["setback"];
  #shapes = new Set<string>();

  constructor(
    private readonly context: QueryContext,
    private readonly editor: Editor,
  ) {
    this.gaps = new Gaps(context);
  }

  /** Gives undefined for a read. The model is told counts, and never a value of any row. */
  async write(sql: string): Promise<ToolResult | undefined> {
    const tree = (await parse(sql).catch(() => undefined))?.tree;
    const isChange = outlineWrites(sql).length > 0 || isOneOf(looseTokens(sql)[0], ...OTHER_CHANGES);
    if (tree ? await isRead(sql) : !isChange) return undefined;
    const control = this.#control(as(tree, "TransactionStmt")?.kind);
    if (control) return control;

    const { emit, privacy } = this.context;
    let statement: Admitted | undefined;
    emit({ type: "query", sql });
    try {
      statement = await admitEdit(this.context, sql);
      return await this.#add(statement);
    } catch (error) {
      if (!isSqlError(error)) throw error;
      emit({ type: "result", error: error.message, code: error.code });
      if (isChange || this.statements.length === 0) this.setback = error;
      const sqlstate = "sqlstate" in error ? error.sqlstate : undefined;
      // With no statement there was no trial, and so no row that the error could quote.
      const text = await reportError(statement ? sql : "SELECT", error, privacy);
      if (!isChange) return { text, failed: true };
      const advice = this.addGap({ sql, reason: error.message, code: error.code, sqlstate });
      return { text: `${text}\n${advice}`, failed: true, sqlstate };
    }
  }

  /** Gives what the model is to be told of it. */
  addGap(gap: Gap): string {
    this.gaps = this.gaps.with(gap);
    return this.#gapAdvice();
  }

  /** What a host has already applied must be reported, whatever became of the model. */
  cutShort(error: unknown): Finding {
    if (this.statements.length === 0 || !(error instanceof PgtalkError)) throw error;
    if (this.editor.isImmediate) {
      return { answer: "", results: [], warnings: [`The edit was cut short, and may be incomplete. ${error.message}`] };
    }
    if (!(error instanceof ModelError)) throw error;
    throw new ModelError(error.code, `Nothing was changed. ${error.message}`, { cause: error });
  }

  async #add(statement: Admitted): Promise<ToolResult> {
    const { text: sql, tree } = statement;
    const { emit } = this.context;
    const notTaken = (text: string, code: string): ToolResult => {
      emit({ type: "result", error: text, code });
      return { text, failed: true };
    };
    if (this.#shapes.has(shapeOf(tree))) {
      return notTaken("This statement is part of the edit already, and runs only once.", "repeated_write");
    }
    const gaps = await this.gaps.after(sql);
    const step = await this.editor.add(statement, gaps.open);
    if (step === "held") {
      const reason = "It was not sent, as a write before it had failed.";
      const advice = this.addGap({ sql, reason, code: "held" });
      return notTaken(`${reason} ${advice}`, "held");
    }
    if (step === "declined") {
      this.setback = step;
      return notTaken("The user declined. Send no more statements.", step);
    }
    this.gaps = gaps;
    emit({ type: "result", rowCount: step === "no rows" ? 0 : (step.affected ?? 0), truncated: false });
    if (step === "no rows") {
      this.missed.push(sql);
      if (!(this.setback instanceof Error && gaps.open.length > 0)) this.setback = step;
      return { text: "The statement meets no rows, and was left out. Check its conditions.", failed: true };
    }
    this.statements.push(statement);
    this.#shapes.add(shapeOf(tree));
    this.setback = undefined;
    const rows = countRow(step.affected);
    const success = { ok: true as const, sql, statement, rows, repairs: [], withheld: [false], doubts: [] };
    return { text: this.#report(step), failed: false, success };
  }

  /** Models wrap their writes in BEGIN and COMMIT out of habit, and mean it when they send ROLLBACK. */
  #control(kind: string | undefined): ToolResult | undefined {
    if (/_(BEGIN|START|COMMIT)$/.test(kind ?? "")) {
      const how = this.editor.isImmediate ? "at once" : "together, after your last reply";
      return { text: `That is not needed, and was not run. Your writes are applied ${how}.`, failed: false };
    }
    if (kind !== "TRANS_STMT_ROLLBACK" || !this.#canStartAgain) return undefined;
    this.editor.discard();
    this.#shapes.clear();
    [this.statements, this.gaps, this.missed, this.setback] = [[], new Gaps(this.context), [], undefined];
    return { text: "Every planned write was dropped. Nothing has been changed.", failed: false, discarded: true };
  }

  get #canStartAgain(): boolean {
    return !this.editor.isImmediate || this.statements.length === 0;
  }

  #gapAdvice(): string {
    const again = this.#canStartAgain ? ", or send ROLLBACK and then every write again" : "";
    return `The edit has a gap where a write failed. Send that write corrected, on the same rows${again}.`;
  }

  #report({ affected, summary }: Step): string {
    const lines = [
      `affected_rows: ${affected ?? "not reported"}`,
      this.editor.isImmediate
        ? "Applied."
        : "Planned. It is applied after your last reply, so reads do not show it yet. ROLLBACK drops all that is planned.",
      summary && `In all: ${summary}.`,
      this.gaps.open.length > 0 && `This did not mend what failed before. ${this.#gapAdvice()}`,
    ];
    return lines.filter(Boolean).join("\n");
  }
}
