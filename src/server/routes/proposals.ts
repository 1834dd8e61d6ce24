import { z } from "@hono/zod-openapi";
import { openChat } from "../../app/chats/open.js";
import type { Instruction } from "../../app/conversation.js";
import { applyProposal, listProposals, propose, rejectProposal, showProposal } from "../../app/review/proposals.js";
import { ChatName } from "../answer.js";
import type { Api } from "../api.js";
import { Applied, Proposal, Proposals } from "../edit-replies.js";
import { checkEditsAllowed, EDIT_STATUSES, Paging, Reason, reviewerOf } from "../edit-requests.js";
import { EVENT_STREAM, sendEvents, wantsEvents } from "../event-stream.js";
import { RequestError } from "../failure.js";
import type { ServerOptions } from "../options.js";

const ProposalRequest = z.object({
  sql: z.string().optional().describe("One write, or a script."),
  instruction: z.string().optional().describe("Words for the model, in place of `sql`."),
  session: ChatName.optional().describe("A chat whose turns and sheets it may use, and to which it is added."),
});

const ApplyRequest = z.object({
  acceptGaps: z.boolean().optional().describe("The caller has read the proposal's `gaps`, and wants the rest applied."),
});

const CLOSED = { ...EDIT_STATUSES, 409: "It is closed or being applied, or the data has changed. This did nothing." };

export function proposalRoutes(api: Api, options: ServerOptions): void {
  api.post(
    "/api/proposals",
    {
      summary: "Preview an edit and store it. With `Accept: text/event-stream`, the model's events come first",
      body: ProposalRequest,
      reply: Proposal,
      gives: [EVENT_STREAM],
      statuses: { 403: "Edits are off, or the caller's role may not make this one.", 422: "It would change nothing." },
    },
    async ({ caller, body, signal }, c) => {
      checkEditsAllowed(options);
      const instruction = instructionIn(body);
      const run = async (onEvent: (event: { type: string }) => void): Promise<Proposal> => {
        const recall = typeof instruction === "string";
        const work = async (): Promise<string> =>
          propose(caller, await openChat(caller, body.session, { signal, onEvent }, { recall }), instruction);
        const id = await (recall ? api.questions.run(caller, signal, work, () => onEvent({ type: "queued" })) : work());
        return showProposal(await reviewerOf(options, caller, signal), id);
      };
      return wantsEvents(c)
        ? sendEvents(c, async (emit) => ({ type: "proposal", ...(await run(emit)) }))
        : run(() => {});
    },
  );

  api.get(
    "/api/proposals",
    {
      summary: "List the proposals that the caller may see, the newest first",
      query: Paging.extend({
        state: z.enum(["waiting", "rejected"]).optional().describe("`rejected` takes in those that were withdrawn."),
      }),
      reply: Proposals,
      statuses: { 403: "Edits are off." },
    },
    async ({ caller, query, signal }) => {
      const { items, ...page } = await listProposals(await reviewerOf(options, caller, signal), query);
      return { proposals: items, ...page };
    },
  );

  api.get(
    "/api/proposals/{id}",
    { summary: "A proposal, with its preview", reply: Proposal, statuses: EDIT_STATUSES },
    async ({ caller, params, signal }) => showProposal(await reviewerOf(options, caller, signal), params.id),
  );

  api.post(
    "/api/proposals/{id}/apply",
    { summary: "Apply a proposal once, under the caller's role", body: ApplyRequest, reply: Applied, statuses: CLOSED },
    async ({ caller, params, body }) => applyProposal(await reviewerOf(options, caller), params.id, body),
  );

  api.post(
    "/api/proposals/{id}/reject",
    { summary: "Reject a proposal, or withdraw one's own", body: Reason, reply: Proposal, statuses: CLOSED },
    async ({ caller, params, body }) => rejectProposal(await reviewerOf(options, caller), params.id, body.reason),
  );
}

function instructionIn({ sql, instruction }: z.infer<typeof ProposalRequest>): Instruction {
  if (sql !== undefined && instruction === undefined) return { sql };
  if (instruction !== undefined && sql === undefined) return instruction;
  throw new RequestError(400, "invalid_request", "Give either sql or instruction.");
}
