import { ModelError } from "../errors.js";
import { estimateTokens, type Message, type Reply, type ToolCall } from "../model/model.js";
import { callsInText, mayBeCall, unfenced } from "../model/written-calls.js";
import { resultOf, type Success } from "./attempt.js";
import { objectionTo } from "./checks/claims.js";
import { historyMessages } from "./history.js";
import { ANSWER_RULES, clock, EDIT_RULES, questionMessage, schemaSection } from "./prompts.js";
import { reportRows } from "./report.js";
import type { Finding, Task } from "./task.js";
import { runTool, specOf, TOOLS, type Tool, type ToolResult } from "./tools.js";

/** Below this context size, a model is offered only the first three tools. */
const ROOMY_TOKENS = 12_000;

/** The model calls tools and reads their results until it has an answer that passes the checks. */
export async function runLoop(task: Task): Promise<Finding> {
  const { inquiry, model, question, briefing } = task;
  const asked = questionMessage(question, briefing);
  const now = `Now: ${clock(inquiry.snapshot?.timeZone)}`;
  const messages: Message[] = [
    ...historyMessages(task.past, Math.min(model.contextTokens / 8, 4000)),
    { role: "user", text: asked },
  ];
  const run = new Run(task);

  for (let step = 0; step < task.maxSteps; step++) {
    const reply = await nextReply(task, messages, now);
    const calls =
      reply.calls.length > 0
        ? reply.calls
        : callsInText(
            reply.text,
            TOOLS.map((tool) => tool.name),
          );
    const text = calls.length > reply.calls.length ? "" : reply.text.trim();
    const sendBack = (complaint: string): void => {
      if (text) inquiry.emit({ type: "thinking", text });
      messages.push({ role: "assistant", text: text || "…" }, { role: "user", text: complaint });
    };

    if (reply.cutOff || (calls.length === 0 && !text && !task.write)) {
      run.toldOnce(reply.cutOff ? "kept running into its output limit" : "kept giving empty replies");
      sendBack(`Your reply was ${reply.cutOff ? "cut off, and nothing of it was run" : "empty"}. Try again, briefly.`);
    } else if (calls.length > 0) {
      if (text) inquiry.emit({ type: "thinking", text });
      messages.push({ role: "assistant", text, calls, raw: calls === reply.calls ? reply.raw : undefined });
      for (const call of calls) {
        const { text, failed } = await run.call(call);
        messages.push({ role: "tool", call, text, failed });
      }
    } else {
      const evidence = { texts: [asked, now, ...run.seen], results: run.successes };
      const claim = { question, answer: text, evidence, looked: run.looked, tables: briefing.tables };
      // An edit is reported from the database, so the model's words need no check.
      const objection = task.write ? undefined : objectionTo(claim);
      if (objection && run.isFirst("objection") && step + 1 < task.maxSteps) {
        sendBack(objection.toModel);
        continue;
      }
      const warnings = [...(run.successes.at(-1)?.doubts ?? []), ...(objection ? [objection.toUser] : [])];
      return { answer: text, results: run.successes.map(resultOf), warnings };
    }
  }
  throw run.stuck(`had no answer after ${task.maxSteps} steps`);
}

function nextReply({ inquiry, model, briefing, write }: Task, messages: Message[], now: string): Promise<Reply> {
  const system = `${write ? EDIT_RULES : ANSWER_RULES}\n\n${schemaSection(briefing, !inquiry.snapshot)}`;
  const tools = (model.contextTokens < ROOMY_TOKENS ? TOOLS.slice(0, 3) : TOOLS).map(specOf);
  let written = "";
  let told = 0;
  return model.reply({
    system,
    addendum: now,
    messages: within(messages, 0.8 * model.contextTokens - estimateTokens(system + JSON.stringify(tools))),
    tools,
    signal: inquiry.gateway.bounds.signal,
    onText(piece) {
      written += piece;
      // In an edit the model may claim what has not happened, so its words are not passed on.
      if (write || mayBeCall(written)) return;
      inquiry.emit({ type: "text", text: written.slice(told) });
      told = written.length;
    },
  });
}

/** Drops the text of the oldest tool results until the messages fit. */
function within(messages: Message[], room: number): Message[] {
  let over = estimateTokens(JSON.stringify(messages.map((message) => message.text))) - room;
  return messages.map((message, index) => {
    if (over <= 0 || message.role !== "tool" || index === messages.length - 1) return message;
    over -= estimateTokens(message.text);
    return { ...message, text: "(Dropped to save room. Query again if you need it.)" };
  });
}

/** What the model has done so far, so that it can be stopped when it goes in circles. */
class Run {
  readonly successes: Success[] = [];
  /** What tools have told it. */
  readonly seen: string[] = [];
  looked = false;
  readonly #happened = new Set<string>();

  constructor(private readonly task: Task) {}

  async call({ name, input }: ToolCall): Promise<ToolResult> {
    this.task.inquiry.emit({ type: "tool", name, input });
    const tool = TOOLS.find((known) => known.name === name);
    if (!tool) {
      this.toldOnce("kept calling tools that do not exist");
      return {
        text: `There is no tool ${name}. The tools are ${TOOLS.map((known) => known.name).join(", ")}.`,
        failed: true,
      };
    }
    if (!this.isFirst(name + JSON.stringify(input ?? {}).replace(/(\s|\\n)+/g, " "))) {
      this.toldOnce("kept repeating a call");
      return {
        text: "You have already made this very call. Use its result and answer, or try something else.",
        failed: true,
      };
    }
    const result = await runTool(
      this.#writing(tool),
      this.task.inquiry,
      input,
      Math.min(this.task.model.contextTokens / 2, 24_000),
    );
    if (result.success) this.successes.push(result.success);
    if (!result.failed) this.seen.push(result.text, result.success?.sql ?? "");
    this.looked ||= !result.failed;
    return result;
  }

  isFirst(event: string): boolean {
    return this.#happened.size < this.#happened.add(event).size;
  }

  /** The first time, the model is told of its fault. The second time, it is stopped. */
  toldOnce(fault: string): void {
    if (!this.isFirst(fault)) throw this.stuck(fault);
  }

  stuck(fault: string): ModelError {
    const learned = this.successes.slice(-3).map(({ sql, rows }) => {
      const first = { ...rows, cells: rows.cells.slice(0, 10), truncated: rows.truncated || rows.cells.length > 10 };
      return `\n\n${sql}\n${reportRows({ rows: first, withheld: [] }, 2000)}`;
    });
    const found = learned.length > 0 ? `What it had found:${learned.join("")}` : "It had found nothing.";
    return new ModelError(
      "model_stuck",
      `The model was stopped: it ${fault}. Rephrase, or try a larger model. ${found}`,
    );
  }

  /** In an edit, writes come through run_query too. */
  #writing(tool: Tool): Tool {
    const { write } = this.task;
    if (!write || tool.name !== "run_query") return tool;
    return { ...tool, run: async (call) => (await write(unfenced(call.argument))) ?? tool.run(call) };
  }
}
