import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { abortable } from "../../abort.js";
import { mcpServer } from "../../mcp/server.js";
import { type Context, queryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { clearStatus } from "../screen.js";

/** Serves until the client closes stdin, or a signal arrives. Either cancels the statements that are running. */
export function mcp(context: Context, version: string): Promise<void> {
  return withDatabase(context, async (database) => {
    // stdin is the client's, so nobody can be asked about a costly query.
    const server = await mcpServer(database, queryOptions({ ...context, confirm: undefined }), version);
    clearStatus();
    const ended = new Promise<void>((resolve) => {
      server.onclose = resolve;
      process.stdin.once("end", resolve);
    });
    await server.connect(new StdioServerTransport());
    await abortable(ended, context.signal).finally(() => server.close());
  });
}
