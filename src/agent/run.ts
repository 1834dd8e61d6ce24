import { ModelError } from "../errors.js";
import { isWrite } from "../gateway/write-policy.js";
import type { ToolCall } from "../model/model.js";
import { unfenced } from "../model/written-calls.js";
import { relationsIn } from "../sql/relations.js";
import type { Success } from "./attempt.js";
import { reportRows } from "./report.js";
import type { Task } from "./task.js";
import { runTool, TOOLS, type Tool, type ToolResult } from "./tools.js";

/** What the model has done for one question, so that it can be stopped when it goes in circles. */
export class Run {
  /** How many replies it has given. */
  step = 0;
  successes: Success[] = [];
  /** What tools have told it. */
  readonly seen: string[] = [];
  /** Whether any of them worked. */
  looked = false;
  readonly #results = new Map<string, ToolResult>();
  /** The step at which it was told of each fault. */
  readonly #told = new Map<string, number>();

  constructor(private readonly task: Task) {}

  async call({ name, input }: ToolCall): Promise<ToolResult> {
    const { context, model } = this.task;
    context.emit({ type: "tool", name, input });
    const tool = TOOLS.find((known) => known.name === name);
    if (!tool) {
      this.toldOnce("kept calling tools that do not exist");
      const names = TOOLS.map((known) => known.name).join(", ");
      return { text: `There is no tool ${name}. The tools are ${names}.`, failed: true };
    }
    // Spacing counts only inside a string.
    const key = name + JSON.stringify(input ?? {}).replace(/('[^']*')|(?:\s|\\n)+/g, (_, text) => text ?? " ");
    const earlier = this.#results.get(key);
    // A write must not be made twice. A read runs again, since the point may be to see it change.
    if (earlier && (this.task.write || earlier.failed)) return this.#repeated(earlier);
    const room = Math.min(model.contextTokens / 2, 24_000);
    const result = await runTool(this.#writing(tool), context, input, { room, userSeesRows: true });
    if (earlier && isSame(earlier, result)) {
      if (!tool.isLive && !readsStatistics(result)) return this.#repeated(earlier);
      this.#moveLast(earlier);
      return { text: `It ran again, and nothing has changed.\n${result.text}`, failed: false };
    }
    // After a write, an earlier call may have another outcome.
    if (result.discarded || (result.success && isWrite(result.success.statement))) this.#results.clear();
    if (result.discarded) this.successes = this.successes.filter(({ statement }) => !isWrite(statement));
    else this.#results.set(key, result);
    if (result.success) this.successes.push(result.success);
    this.seen.push(result.text, result.success?.sql ?? "");
    this.looked ||= !result.failed;
    return result;
  }

  /** The first time, the model is told of its fault. If it does the same after reading that, it is stopped. */
  toldOnce(fault: string): void {
    if ((this.#told.get(fault) ?? this.step) < this.step) throw this.stuck(fault);
    this.#told.set(fault, this.step);
  }

  /** For the user, so nothing is withheld. */
  stuck(fault: string): ModelError {
    const learned = this.successes.slice(-3).map(({ sql, rows }) => {
      const first = { ...rows, cells: rows.cells.slice(0, 10), truncated: rows.truncated || rows.cells.length > 10 };
      return `\n\n${sql}\n${reportRows({ rows: first, withheld: [] }, { room: 2000, userSeesRows: false })}`;
    });
    const found = learned.length > 0 ? `What it had found:${learned.join("")}` : "It had found nothing.";
    return new ModelError(
      "model_stuck",
      `The model was stopped: it ${fault}. Rephrase, or try a larger model. ${found}`,
    );
  }

  #repeated(earlier: ToolResult): ToolResult {
    this.toldOnce("kept repeating a call");
    this.#moveLast(earlier);
    const text = `You have already made this very call. Answer from its result, or try something else.\n${earlier.text}`;
    return { text, failed: true };
  }

  /** The user is shown the last result as the one that the answer rests on. */
  #moveLast({ success }: ToolResult): void {
    if (success) this.successes.push(...this.successes.splice(this.successes.indexOf(success), 1));
  }

  /** In an edit, writes come through run_query too. */
  #writing(tool: Tool): Tool {
    const { write, noteLost } = this.task;
    if (!write || tool.name !== "run_query") return tool;
    const run: Tool["run"] = async (call) => {
      const sql = unfenced(call.argument);
      const result = (await write(sql)) ?? (await tool.run(call));
      if (typeof result === "string" || result.code !== "read_only") return result;
      // A SELECT of a function that writes is a write that failed.
      return { ...result, text: `${result.text}\n${noteLost?.(sql, "A SELECT may not change data.")}` };
    };
    return { ...tool, run };
  }
}

/** Rows that are withheld from the model may have changed too. */
function isSame(a: ToolResult, b: ToolResult): boolean {
  return a.text === b.text && JSON.stringify(a.success?.rows) === JSON.stringify(b.success?.rows);
}

function readsStatistics({ success }: ToolResult): boolean {
  return relationsIn(success?.statement.tree).some(({ name }) => /^pg_(stat_|statio_|locks$|replication_)/.test(name));
}
