import { z } from "@hono/zod-openapi";
import type { Caller } from "../app/caller.js";
import { Reviewer } from "../app/review/reviewer.js";
import { RequestError } from "./failure.js";
import type { ServerOptions } from "./options.js";

export const Paging = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(25),
  after: z.string().optional().describe("The `next` of the page before."),
});

export const Reason = z.object({
  reason: z
    .string()
    .trim()
    .max(2000)
    .transform((text) => text || undefined)
    .optional(),
});

export const EDIT_STATUSES = {
  403: "Edits are off, or this is not the caller's to do.",
  404: "There is none, or the caller could not read its rows.",
};

export function checkEditsAllowed({ allowEdits }: ServerOptions): void {
  if (allowEdits) return;
  throw new RequestError(403, "edits_disabled", "This server only reads. To change data, start it with --allow-edits.");
}

/** Work that commits is given no `signal`. It runs to its end if the client leaves, and the store then says how it ended. */
export function reviewerOf(options: ServerOptions, caller: Caller, signal?: AbortSignal): Promise<Reviewer> {
  checkEditsAllowed(options);
  return Reviewer.open(caller, { approval: options.approval, signal });
}
