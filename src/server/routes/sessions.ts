import { z } from "@hono/zod-openapi";
import { deleteChat, listChats, readChat, renameChat } from "../../app/chats/chats.js";
import type { SheetRecord } from "../../app/chats/records.js";
import { attachSheet, detachSheet, SHEET_LIMITS } from "../../app/chats/sheets.js";
import { Answer, answerOf, ChatName } from "../answer.js";
import { type Api, checked } from "../api.js";
import { readBytes } from "../body.js";
import { Failure } from "../failure.js";
import { LIMITS } from "../limits.js";

const ChatSummary = z
  .object({ name: z.string(), title: z.string(), turns: z.number(), at: z.string(), lastQuestion: z.string() })
  .openapi("ChatSummary");
const ChatList = z.object({ sessions: z.array(ChatSummary) });

const Sheet = z
  .object({
    file: z.string(),
    table: z.string().describe("What statements call it."),
    rows: z.number(),
    columns: z.array(z.object({ name: z.string(), type: z.string() })),
    notices: z.array(z.string()).describe("What was left out or interpreted."),
  })
  .openapi("Sheet");

const Chat = z
  .object({
    name: z.string(),
    title: z.string(),
    turns: z.array(
      z.object({
        at: z.string(),
        kind: z.enum(["question", "edit", "undo", "sql"]),
        question: z.string(),
        proposalId: z.string().optional().describe("Of an edit that was proposed."),
        steps: z
          .array(z.looseObject({ type: z.string() }))
          .describe("Its events, less `text`, `usage` and `progress`."),
        ...Answer.shape,
      }),
    ),
    earlier: z.number().describe("How many turns come before these. Give it as `through` to get them."),
    attachments: z.array(Sheet),
    pending: z
      .object({ question: z.string(), at: z.string(), error: Failure.shape.error.optional() })
      .optional()
      .describe("A detached question that is being answered or, with an `error`, never will be."),
  })
  .openapi("Chat");

export type ChatSummary = z.infer<typeof ChatSummary>;
export type Sheet = z.infer<typeof Sheet>;
export type Chat = z.infer<typeof Chat>;

const Deleted = z.object({ deleted: z.string() });
const SheetPath = z.object({
  name: ChatName,
  file: z
    .string()
    .max(200)
    .regex(/^[^/\\\p{Cc}]+$/u, "A file's name has no slash and no control character"),
});
const statuses = { 404: "The caller has no such chat." };

export function sessionRoutes(api: Api): void {
  const search = z.string().max(200).optional().describe("Words that its title, questions or answers must hold.");
  api.get(
    "/api/sessions",
    { summary: "List the caller's chats, the last used first", query: z.object({ search }), reply: ChatList },
    async ({ caller, query }) => ({ sessions: await listChats(caller, query.search) }),
  );

  const through = z.coerce.number().int().min(1).optional().describe("The number of the last turn to give.");
  api.get(
    "/api/sessions/{name}",
    { summary: "Read a chat", query: z.object({ through }), reply: Chat, statuses },
    async ({ caller, params, query }, c) => {
      const { turns, sheets, ...chat } = await readChat(caller, params.name, query.through);
      const shown = turns.map((turn) => {
        const { at, kind, question, proposalId, steps = [] } = turn;
        return { at, kind, question, proposalId, steps, ...answerOf(turn, c) };
      });
      return { ...chat, turns: shown, attachments: sheets.map(sheetOf) };
    },
  );

  const Title = z.object({ title: z.string().trim().min(1).max(200) });
  api.patch(
    "/api/sessions/{name}",
    { summary: "Change a chat's title", body: Title, reply: ChatSummary, statuses },
    ({ caller, params, body }) => renameChat(caller, params.name, body.title),
  );

  api.delete(
    "/api/sessions/{name}",
    { summary: "Delete a chat, with its files", reply: Deleted, statuses },
    async ({ caller, params }) => {
      await api.answers.stop(caller, params.name);
      await deleteChat(caller, params.name);
      return { deleted: params.name };
    },
  );

  api.put(
    "/api/sessions/{name}/attachments/{file}",
    {
      summary: "Attach a .csv or .xlsx file to a chat, as a table",
      takes: "application/octet-stream",
      reply: Sheet,
      statuses: { 413: "It is past a limit.", 429: "Too many uploads are in hand." },
    },
    ({ caller, params, signal }, c) => {
      const { name, file } = checked(SheetPath, params, "path");
      return api.uploads.run(caller, signal, async () => {
        c.env.outgoing.setTimeout(LIMITS.stallMs);
        const content = await readBytes(c.env.incoming, SHEET_LIMITS.bytes);
        return sheetOf(await attachSheet(caller, name, file, content));
      });
    },
  );

  api.delete(
    "/api/sessions/{name}/attachments/{file}",
    { summary: "Remove a file from a chat", reply: Deleted, statuses },
    async ({ caller, params }) => {
      await detachSheet(caller, params.name, params.file);
      return { deleted: params.file };
    },
  );
}

function sheetOf({ id, bytes, ...sheet }: SheetRecord): Sheet {
  return sheet;
}
