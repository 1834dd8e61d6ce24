import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import type { QueryOptions } from "../app/options.js";
import { openToolbox } from "../app/tools.js";
import type { Database } from "../gateway/database.js";

/** The read tools as an MCP server. */
export async function mcpServer(database: Database, options: QueryOptions, version: string): Promise<Server> {
  const toolbox = await openToolbox(database, options);
  // The SDK's McpServer would want each tool's arguments declared a second time, in zod.
  const server = new Server(
    { name: "pgtalk", version },
    { capabilities: { tools: {} }, instructions: toolbox.instructions },
  );
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: toolbox.specs.map(({ parameters, ...tool }) => ({
      ...tool,
      inputSchema: { type: "object" as const, ...parameters },
      annotations: { readOnlyHint: true, openWorldHint: false },
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const result = await toolbox.call(params.name, params.arguments, signal);
    if (!result) throw new McpError(ErrorCode.InvalidParams, `There is no tool ${params.name}.`);
    return { content: [{ type: "text" as const, text: result.text }], isError: result.failed };
  });
  return server;
}
