import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Turn } from "../store/turn.js";
import { Result, resultOf } from "./result.js";

export const ChatName = z
  .string()
  .min(1)
  .max(200)
  // No address could reach such a chat, to read it or to delete it.
  .refine((name) => name.isWellFormed() && !/^\.\.?$/.test(name), 'A name is valid Unicode, and is not "." or ".."')
  .describe("A name for one of the caller's chats.");

export const Answer = z
  .object({
    answer: z.string(),
    queries: z.array(z.string()).describe("The exact SQL that ran, in order."),
    results: z.array(Result).describe("One for each query. The answer rests on the last."),
    warnings: z.array(z.string()).describe("What the checks could not confirm."),
    usage: z.object({ calls: z.number(), inputTokens: z.number(), outputTokens: z.number() }),
  })
  .openapi("Answer");
export type Answer = z.infer<typeof Answer>;

export function answerOf({ answer, results, warnings, usage }: Turn, c: Context): Answer {
  const queries = results.map(({ sql }) => sql);
  return { answer, queries, results: results.map((result) => resultOf(result, c)), warnings, usage };
}
