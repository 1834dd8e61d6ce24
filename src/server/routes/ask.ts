import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { ask } from "../../app/ask.js";
import type { Caller } from "../../app/caller.js";
import type { Follow } from "../../app/chats/detached.js";
import type { AnswerEvent } from "../../app/chats/lease.js";
import { openChat } from "../../app/chats/open.js";
import type { Listener } from "../../app/chats/running-answer.js";
import { suggestedExamples } from "../../app/suggestions.js";
import { Answer, answerOf, ChatName } from "../answer.js";
import type { Api, Env } from "../api.js";
import { EVENT_STREAM, sendEvents, wantsEvents } from "../event-stream.js";
import { type Failure, RequestError } from "../failure.js";

const AskRequest = z.object({
  question: z.string(),
  session: ChatName.optional().describe("The chat to continue or begin. Without one, nothing is stored."),
  detach: z.boolean().optional().describe("The answer goes on if the client leaves. It needs a `session`."),
});
type AskRequest = z.infer<typeof AskRequest>;

/** The last is an `answer` or an `error`. */
export type StreamedEvent = AnswerEvent | ({ type: "answer" } & Answer) | ({ type: "error" } & Failure);

const PROGRESS_MS = 250;

export function askRoutes(api: Api): void {
  const answering =
    (caller: Caller, { question, session }: AskRequest) =>
    ({ signal, onEvent, askedId }: { signal: AbortSignal; onEvent: Listener; askedId?: string }) => {
      const options = { signal, onEvent: thinned(onEvent) };
      const work = async () =>
        ask(await openChat(caller, session, options, { askedId }), question, {}, suggestedExamples);
      return api.questions.run(caller, signal, work, () => onEvent({ type: "queued" }));
    };

  const detach = (caller: Caller, body: AskRequest): Promise<Follow> => {
    if (!body.session) throw new RequestError(400, "invalid_request", "A detached question needs a session.");
    api.questions.check(caller);
    return api.answers.start(caller, body.session, body.question, answering(caller, body));
  };

  api.post(
    "/api/ask",
    {
      summary: "Answer a question. With `Accept: text/event-stream`, its events come first",
      body: AskRequest,
      reply: Answer,
      gives: [EVENT_STREAM],
      statuses: { 409: "The chat is answering another detached question.", 429: "Too many questions are in hand." },
    },
    async ({ caller, body, signal }, c) => {
      const follow: Follow = body.detach
        ? await detach(caller, body)
        : (onEvent) => answering(caller, body)({ signal, onEvent });
      if (wantsEvents(c)) return stream(c, signal, follow, { begun: body.detach });
      return answerOf(await follow(() => {}, signal), c);
    },
  );

  api.get(
    "/api/sessions/{name}/answer",
    {
      summary: "Follow the detached answer that is in progress, from its first event",
      gives: [EVENT_STREAM],
      statuses: { 204: "None is in progress." },
    },
    async ({ caller, params, signal }, c) => {
      const follow = await api.answers.find(caller, params.name);
      return follow ? stream(c, signal, follow, { begun: true }) : c.body(null, 204);
    },
  );

  api.delete(
    "/api/sessions/{name}/answer",
    {
      summary: "Stop the detached answer that is in progress, or dismiss one that failed",
      reply: z.object({ stopped: z.boolean() }),
    },
    async ({ caller, params }) => {
      const stopped = await api.answers.stop(caller, params.name);
      if (!stopped) await api.answers.dismiss(caller, params.name);
      return { stopped };
    },
  );
}

/** An answer that has `begun` is past refusing, so its stream opens at once. */
function stream(c: Context<Env>, signal: AbortSignal, follow: Follow, { begun = false }): Promise<Response> {
  return sendEvents(c, async (emit, open) => {
    if (begun) open();
    return { type: "answer", ...answerOf(await follow(emit, signal), c) };
  });
}

/** A model's download reports every chunk. */
function thinned(listener: Listener): Listener {
  let toldAt = 0;
  return (event) => {
    if (event.type === "progress" && event.done < event.total) {
      if (Date.now() - toldAt < PROGRESS_MS) return;
      toldAt = Date.now();
    }
    listener(event);
  };
}
