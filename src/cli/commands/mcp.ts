import { abortable } from "../../abort.js";
import { serveMcp } from "../../mcp/server.js";
import { type Context, queryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { clearStatus } from "../screen.js";

/** Serves until the client closes stdin, or a signal arrives. Either cancels the statements that are running. */
export function mcp(context: Context, version: string): Promise<void> {
  // stdin and the terminal are the client's, so nobody can be asked for a password or about a costly query.
  const unattended = { ...context, confirm: undefined, askPassword: undefined };
  return withDatabase(unattended, async (database) => {
    // The SDK pauses stdin when it gives up on the client, as for a message that is too long.
    const ended = new Promise((resolve) =>
      process.stdin.once("close", resolve).once("end", resolve).once("pause", resolve),
    );
    const server = await serveMcp(database, queryOptions(unattended), version);
    clearStatus();
    await abortable(ended, context.signal).finally(() => server.close());
  });
}
