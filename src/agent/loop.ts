import { objectionTo } from "../language/claims.js";
import { estimateTokens, type Message, type Reply } from "../model/model.js";
import { callsInText, mayBeCall } from "../model/written-calls.js";
import { resultOf } from "./attempt.js";
import { historyMessages } from "./history.js";
import { noteLostWrites } from "./lost-writes.js";
import { ANSWER_RULES, alwaysSection, clock, EDIT_RULES, hintsMessage, schemaSection } from "./prompts.js";
import { Run } from "./run.js";
import { mustAnswer, stepsRule, withoutToolMessages } from "./steps.js";
import type { Finding, Task } from "./task.js";
import { DATA_TOOLS, specOf, TOOLS } from "./tools.js";
import { warningsFor } from "./warnings.js";

/** Below this context size, a model is offered only the first three tools. */
export const ROOMY_TOKENS = 12_000;
const TOOL_NAMES = TOOLS.map((tool) => tool.name);

/** The model calls tools and reads their results until it has an answer that passes the checks. */
export async function runLoop(task: Task): Promise<Finding> {
  const { context, model, question, briefing } = task;
  const asked = hintsMessage(briefing, question);
  const now = `Now: ${clock(context.snapshot?.timeZone)}`;
  const messages: Message[] = [
    ...historyMessages(task.past, Math.min(model.contextTokens / 8, 4000)),
    { role: "user", text: asked },
  ];
  const run = new Run(task);
  let objected = false;

  while (run.step++ < task.maxSteps) {
    const { reply, streamed } = await nextReply(task, messages, now, run.step);
    const written = reply.calls.length > 0 ? [] : callsInText(reply.text, TOOL_NAMES, run.step === 1);
    const calls = [...reply.calls, ...written];
    const text = written.length > 0 ? "" : reply.text.trim();
    const gapAdvice = noteLostWrites(task, reply, calls);
    const retract = (): void => {
      if (text || streamed) context.emit({ type: "thinking", text: text || streamed });
    };
    const sendBack = (complaint: string): void => {
      retract();
      messages.push(
        { role: "assistant", text: text || "…" },
        { role: "user", text: `${complaint} ${gapAdvice}`.trim() },
      );
    };

    if (reply.cutOff || (calls.length === 0 && !text && !task.write)) {
      run.toldOnce(reply.cutOff ? "kept running into its output limit" : "kept giving empty replies");
      sendBack(`Your reply was ${reply.cutOff ? "cut off, and nothing of it was run" : "empty"}. Try again, briefly.`);
    } else if (calls.length > 0) {
      retract();
      messages.push({ role: "assistant", text, calls, raw: written.length > 0 ? undefined : reply.raw });
      for (const call of calls) {
        const { text, failed } = await run.call(call);
        const advice = gapAdvice && call === calls.at(-1) ? `\n${gapAdvice}` : "";
        messages.push({ role: "tool", call, text: text + advice, failed });
      }
    } else if (gapAdvice) {
      run.toldOnce("kept writing calls that cannot be read");
      sendBack("Your call is not valid JSON, and was not run.");
    } else if (task.write) {
      // An edit is reported from the database, so the model's words need no check.
      return {
        answer: text,
        results: run.successes.map(resultOf),
        warnings: warningsFor(question, text, run.successes),
      };
    } else {
      const evidence = { texts: [asked, ...context.notes.always, ...run.seen], results: run.successes, now };
      const objection = objectionTo({ question, answer: text, evidence, looked: run.looked, briefing });
      if (objection && !objected && run.step < task.maxSteps) {
        objected = true;
        sendBack(objection.toModel);
        continue;
      }
      if (!streamed) context.emit({ type: "text", text });
      const warnings = [...warningsFor(question, text, run.successes), ...(objection ? [objection.toUser] : [])];
      return { answer: text, results: run.successes.map(resultOf), warnings };
    }
  }
  throw run.stuck(`had no answer after ${task.maxSteps} steps`);
}

/** `streamed` is the text that went out in events. */
async function nextReply(
  task: Task,
  messages: Message[],
  now: string,
  step: number,
): Promise<{ reply: Reply; streamed: string }> {
  const { context, model, briefing, write } = task;
  const { signal } = context.gateway.bounds;
  const system = `${write ? EDIT_RULES : ANSWER_RULES}${alwaysSection(context.notes)}\n\n${schemaSection(briefing, !context.snapshot)}`;
  const tools = (model.contextTokens < ROOMY_TOKENS ? TOOLS.slice(0, 3) : write ? DATA_TOOLS : TOOLS).map(specOf);
  const fitted = within(messages, 0.8 * model.contextTokens - estimateTokens(system + JSON.stringify(tools)));
  let written = "";
  let streamed = "";
  signal?.throwIfAborted();
  const reply = await model.reply({
    system,
    addendum: `${now}\n${stepsRule(task)}`,
    ...(mustAnswer(task, step) ? { messages: withoutToolMessages(fitted) } : { messages: fitted, tools }),
    signal,
    onText(piece) {
      written += piece;
      // In an edit the model may claim what has not happened, so its words are not passed on.
      if (write || mayBeCall(written)) return;
      context.emit({ type: "text", text: written.slice(streamed.length) });
      streamed = written;
    },
  });
  signal?.throwIfAborted();
  return { reply, streamed };
}

/** Drops the text of the oldest tool results until the messages fit. */
function within(messages: Message[], room: number): Message[] {
  const parts = messages.map((message) => [message.text, message.role === "assistant" ? message.calls : []]);
  let over = estimateTokens(JSON.stringify(parts)) - room;
  return messages.map((message, index) => {
    if (over <= 0 || message.role !== "tool" || index === messages.length - 1) return message;
    const text = "(Dropped to save room.)";
    over -= estimateTokens(message.text) - estimateTokens(text);
    return { ...message, text };
  });
}
