import { ModelError } from "../../errors.js";
import { estimateTokens, type Model, type ModelContext, type ModelRequest, systemText } from "../model.js";
import type { NamedOptions } from "../options.js";
import { type Chunk, DEMANDS, type Demand, functionTools, readReply, toMessage } from "./chat-messages.js";
import { contextIn, diagnose, Refusal, type Server } from "./faults.js";
import { call, type Endpoint, readJson } from "./http.js";
import { type Attempt, inputText, type Outcome, outputLimit, remoteModel } from "./remote.js";
import { USUAL_CONTEXT } from "./sizes.js";
import { readEvents } from "./streams.js";

/** Fields that some servers refuse by name, and that a request can do without. */
const OPTIONAL = [
  "max_tokens",
  "max_completion_tokens",
  "stream_options",
  "reasoning_content",
  "reasoning_details",
  "extra_content",
];

/** What a server has shown of itself. Kept for the process, so that it is asked wrongly only once. */
interface Quirks {
  model?: string;
  contextTokens?: number | undefined;
  /** Its model spends the output limit on reasoning. */
  reasons?: boolean;
  refused: Set<string>;
  demands: Set<Demand>;
}

const known = new Map<string, Quirks>();

/** Any server that speaks Chat Completions. With no model named, `usual` is tried, and then the server's only one. */
export function openCompatible(
  { endpoint, server, usual }: { endpoint: Endpoint; server: Server; usual: string },
  options: NamedOptions,
  context: ModelContext,
): Model {
  const { origin, href } = endpoint.base;
  const quirks: Quirks = known.get(`${href} ${options.model}`) ?? { refused: new Set(), demands: new Set() };
  known.set(`${href} ${options.model}`, quirks);
  const contextTokens = (): number =>
    Math.min(options.contextTokens ?? USUAL_CONTEXT, quirks.contextTokens ?? Infinity);

  async function send(request: ModelRequest, attempt: Attempt): Promise<Outcome> {
    const limit = attempt.unlimited ? undefined : outputLimit(request, contextTokens(), quirks.reasons);
    const named = options.model ?? quirks.model;
    const body = requestBody(request, named ?? usual, limit, quirks);
    // Counted before sending, since a request beside this one may learn the same thing first.
    const quirksThen = countOf(quirks);
    let written = "";
    const write = (piece: string): void => {
      written += piece;
      attempt.write(piece);
    };
    try {
      const outcome = await exchange(body, { ...attempt, write });
      // Cut off with little to show: the rest of the limit went on reasoning, which not every server reports.
      const shown = estimateTokens([written, ...outcome.calls.map(inputText)].join(""));
      if (outcome.cutOff && limit && shown < limit / 2) quirks.reasons = true;
      return outcome;
    } catch (error) {
      if (!(error instanceof Refusal) || written) throw error;
      const { code } = diagnose(error, server).error;
      if (code === "model_context_exceeded") quirks.contextTokens = contextIn(error) ?? quirks.contextTokens;
      if (code === "model_failed") learn(quirks, error.responseBody, body);
      if (code === "model_not_found" && !named) quirks.model = await onlyModel(endpoint, server, error, attempt);
      else if (code !== "model_failed" || countOf(quirks) === quirksThen) throw error;
      return send(request, attempt);
    }
  }

  async function exchange(body: object, attempt: Attempt): Promise<Outcome> {
    const response = await call(endpoint, "chat/completions", attempt.signal, body);
    const whole = String(response.headers["content-type"]).includes("application/json");
    const chunks = whole ? [await readJson<Chunk>(response)] : readEvents<Chunk>(response.body, attempt.alive);
    const outcome = await readReply(chunks, attempt, server);
    if (outcome.raw?.message.reasoning_content !== undefined) quirks.demands.add("reasoning_content");
    return outcome;
  }

  const name = `openai ${options.model ?? quirks.model ?? "compatible server"} at ${origin}`;
  return remoteModel({ name, contextTokens, callsTools: true, server, send }, context);
}

function countOf({ refused, demands }: Quirks): number {
  return refused.size + demands.size;
}

/** Notes what a refusal says to do differently, if anything. */
function learn({ refused, demands }: Quirks, refusal: string, body: object): void {
  const demand = (Object.keys(DEMANDS) as Demand[]).find((name) => DEMANDS[name].test(refusal));
  const sent = JSON.stringify(body);
  const field = OPTIONAL.find((name) => refusal.includes(name) && sent.includes(`"${name}":`));
  if (demand) demands.add(demand);
  else if (field) refused.add(field);
}

async function onlyModel(endpoint: Endpoint, server: Server, refusal: Refusal, { signal }: Attempt): Promise<string> {
  const ids = await call(endpoint, "models", signal)
    .then(readJson<{ data: { id: string }[] }>)
    .then(({ data }) => data.map(({ id }) => id).filter((id) => !/embed/i.test(id)))
    .catch(() => []);
  if (ids[0] === undefined) throw refusal;
  if (ids.length === 1) return ids[0];
  const some = ids.slice(0, 10).join(", ");
  throw new ModelError("model_not_found", `${server.label} has several models. Name one, such as: ${some}.`);
}

function requestBody(request: ModelRequest, model: string, limit: number | undefined, quirks: Quirks): object {
  const { examples = [], messages, tools } = request;
  const accepted = (fields: object): object =>
    Object.fromEntries(Object.entries(fields).filter(([field]) => !quirks.refused.has(field)));
  return accepted({
    model,
    messages: [
      { role: "system", content: systemText(request) },
      ...[...examples, ...messages].map((message) => accepted(toMessage(message, quirks.demands))),
    ],
    tools: functionTools(tools, quirks.demands),
    [quirks.refused.has("max_tokens") ? "max_completion_tokens" : "max_tokens"]: limit,
    stream: true,
    stream_options: { include_usage: true },
  });
}
