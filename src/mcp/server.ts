import { ProtocolError, ProtocolErrorCode, Server, type Transport } from "@modelcontextprotocol/server";
import { type StdioServerHandle, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { QueryOptions } from "../app/options.js";
import { openToolbox } from "../app/tools.js";
import type { Database } from "../gateway/database.js";

/**
 * Serves the read tools to one client, over stdio unless a transport is given. The client's first message chooses the
 * protocol's revision: 2026-07-28, or an older one that starts with `initialize`.
 */
export async function serveMcp(
  database: Database,
  options: QueryOptions,
  version: string,
  transport?: Transport,
): Promise<StdioServerHandle> {
  const toolbox = await openToolbox(database, options);
  const tools = toolbox.specs.map(({ parameters, ...tool }) => ({
    ...tool,
    inputSchema: { type: "object" as const, ...parameters },
    annotations: { readOnlyHint: true, openWorldHint: false },
  }));

  // Not the SDK's McpServer, which would refuse arguments that the toolbox can make sense of, or can explain better.
  const newServer = (): Server => {
    const server = new Server(
      { name: "pgtalk", version },
      { capabilities: { tools: {} }, instructions: toolbox.instructions },
    );
    server.setRequestHandler("tools/list", () => ({ tools }));
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
      const result = await toolbox.call(params.name, params.arguments, mcpReq.signal);
      if (!result) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${params.name}.`);
      return { content: [{ type: "text" as const, text: result.text }], isError: result.failed };
    });
    return server;
  };
  return serveStdio(newServer, { transport });
}
