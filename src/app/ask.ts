import { runAgent } from "../agent/agent.js";
import { briefFor } from "../agent/briefing.js";
import type { QueryContext } from "../agent/context.js";
import { recollect } from "../agent/history.js";
import type { Task } from "../agent/task.js";
import { withTimeZone } from "../agent/time-zone.js";
import { UsageError } from "../errors.js";
import { wholeNumber } from "../gateway/limits.js";
import type { Example } from "../notes/notes.js";
import type { Turn } from "../store/turn.js";
import type { MeteredModel } from "./model.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

const DEFAULT_STEPS = 12;
const LONGEST_QUESTION = 20_000;

/** Known-good SQL for a model without tools, besides that of the notes. */
type ExamplesFor = (context: QueryContext, question: string) => Example[];

/** Answers a question. It only reads. */
export async function ask(
  session: Session,
  text: string,
  options: Options = {},
  examplesFor?: ExamplesFor,
): Promise<Turn> {
  const task = await prepareTask(session, text, options, "question", examplesFor);
  const finding = withTimeZone(await runAgent(task), task);
  return session.record({ ...turnOf(task), ...finding }, options);
}

/** Gathers all that a model needs to take on a question or an instruction. */
export async function prepareTask(
  session: Session,
  text: string,
  given: Options,
  kind: Task["kind"],
  examplesFor?: ExamplesFor,
): Promise<Task & { model: MeteredModel }> {
  const { maxSteps = DEFAULT_STEPS, wording = true } = session.options(given);
  const request = { kind, question: checkedQuestion(text), maxSteps: wholeNumber("maxSteps", maxSteps), wording };
  const [model, context] = await openModelAndSchema(session, given);
  if (examplesFor && !model.callsTools) {
    const examples = [...context.notes.examples, ...examplesFor(context, request.question)];
    context.notes = { ...context.notes, examples };
  }
  const earlier = session.turnsFor(context.gateway);
  const task = { ...request, model, context, past: await recollect(earlier, context.privacy), earlier };
  return { ...task, briefing: await briefFor(task) };
}

/** What a turn records of its task, once the model has done its work. */
export function turnOf(task: Task & { model: MeteredModel }): Pick<Turn, "kind" | "question" | "usage" | "privacy"> {
  return { kind: task.kind, question: task.question, usage: task.model.usage, privacy: task.context.privacy.digest };
}

export function checkedQuestion(text: unknown): string {
  const refuse = (message: string): UsageError => new UsageError("invalid_question", message);
  if (typeof text !== "string" || text.trim() === "") throw refuse("The question is empty.");
  if (text.length <= LONGEST_QUESTION) return text.trim();
  throw refuse(`The question has ${text.length} characters, over the limit of ${LONGEST_QUESTION}.`);
}

/** The model loads while the schema is read. If the schema fails, the model is stopped. */
async function openModelAndSchema(session: Session, given: Options): Promise<[MeteredModel, QueryContext]> {
  const options = session.options(given);
  options.signal?.throwIfAborted();
  const failed = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, failed.signal]) : failed.signal;
  return Promise.all([session.model.open({ ...options, signal }), session.context(given)]).catch((error) => {
    failed.abort(error);
    throw error;
  });
}
