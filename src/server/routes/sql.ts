import { z } from "@hono/zod-openapi";
import { openChat } from "../../app/chats/open.js";
import { readInFull } from "../../app/export.js";
import { runSql } from "../../app/sql.js";
import { ChatName } from "../answer.js";
import type { Api } from "../api.js";
import { Format, MEDIA_TYPES, sendRows } from "../download.js";
import { largeLimits } from "../limits.js";
import { Result, resultOf } from "../result.js";

const session = ChatName.optional().describe("The chat whose files it may read.");

const SqlRequest = z.object({
  sql: z.string(),
  session,
  save: z.boolean().optional().describe("False leaves it out of the `session`, where it would be a turn."),
  large: z.boolean().optional().describe("Up to 10,000 rows rather than 1,000, unless the server has --max-rows."),
});

const DownloadRequest = z.object({
  sql: z.string(),
  format: Format,
  session,
  name: z.string().max(20_000).default("result").describe("Of the file, without its extension."),
});

export function sqlRoutes(api: Api): void {
  api.post(
    "/api/sql",
    { summary: "Run one read, with no model", body: SqlRequest, reply: Result },
    async ({ caller, body, signal }, c) => {
      const session = await openChat(caller, body.session, { signal }, { recall: false, save: body.save });
      return resultOf(await runSql(session, body.sql, body.large ? largeLimits(caller) : {}), c);
    },
  );

  api.post(
    "/api/download",
    {
      summary: "Run one read, and send every row as a file",
      body: DownloadRequest,
      gives: Object.values(MEDIA_TYPES),
      statuses: { 422: "It is too large for Excel.", 429: "Too many downloads are in hand." },
    },
    ({ caller, body, signal }, c) =>
      api.downloads.run(caller, signal, async () => {
        const session = await openChat(caller, body.session, { signal }, { save: false });
        return sendRows(c, body.format, body.name, (consume) => readInFull(session, body.sql, {}, consume));
      }),
  );
}
