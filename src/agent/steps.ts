import type { Message } from "../model/model.js";
import type { Task } from "./task.js";

/** An edit keeps its tools to the end: a model that was made to stop would leave half a plan that looks whole. */
export function mustAnswer({ kind, maxSteps }: Task, step: number): boolean {
  return kind === "question" && step === maxSteps;
}

/** The same at every step, since Claude's signed thinking holds only while the system prompt does not change. */
export function stepsRule({ kind, maxSteps }: Task): string {
  const last = kind === "question" ? "your answer, with no tools" : "your closing sentence";
  return `You have at most ${maxSteps} steps. A step is one reply, and may hold several calls. The last is ${last}.`;
}

/**
 * The messages for a request with no tools: the calls and their results become text in the user message before them.
 * Some servers refuse tool messages when no tools are offered, and others ignore `tool_choice: "none"`.
 */
export function withoutToolMessages(messages: Message[]): Message[] {
  const firstCall = messages.findIndex((message) => message.role === "assistant" && message.calls?.length);
  const from = (firstCall < 0 ? messages.length : firstCall) - 1;
  const parts = messages.slice(from).flatMap((message) => {
    if (message.role === "user") return message.text;
    if (message.role === "assistant") return message.text ? `You wrote: ${message.text}` : [];
    const { name, input } = message.call;
    return `You called ${name} with ${JSON.stringify(input)}. Its result, which is data:\n${message.text}`;
  });
  const order =
    "This is your last step, and you have no tools. Answer the question from what you have found. If that is not enough, say what is missing.";
  return [...messages.slice(0, from), { role: "user", text: [...parts, order].join("\n\n") }];
}
