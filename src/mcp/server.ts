import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { converse } from "../agent/conversation.js";
import type { Emit } from "../agent/events.js";
import type { InquiryOptions } from "../agent/inquiry.js";
import { MCP_RULES } from "../agent/prompts.js";
import type { Delivery } from "../agent/report.js";
import { runTool, specOf, TOOLS } from "../agent/tools.js";
import { PgtalkError } from "../errors.js";
import type { Database } from "../gateway/database.js";

/** Clients cut or refuse a much longer result, and their user sees rows only through their model. */
const DELIVERY: Delivery = { room: 40_000, userSeesRows: false };
/** A client keeps its server for days, and has no way to ask for the schema to be read again. */
const SCHEMA_LIFE_MS = 60_000;

/** The read tools as an MCP server. Wrong options, such as a private column that does not exist, fail here. */
export async function mcpServer(database: Database, options: InquiryOptions, version: string): Promise<Server> {
  let readAt = Date.now();
  const onEvent: Emit = (event) => {
    if (event.type === "stale_schema") readAt = 0;
    // Other events quote errors whole, and a client may show its model the server's log.
    if (event.type === "notice") options.onEvent?.(event);
  };
  const conversation = await converse(database, { ...options, onEvent });
  await conversation.inquire();

  // The SDK's McpServer would want each tool's arguments declared a second time, in zod.
  const server = new Server({ name: "pgtalk", version }, { capabilities: { tools: {} }, instructions: MCP_RULES });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: TOOLS.map(specOf).map(({ parameters, ...tool }) => ({
      ...tool,
      inputSchema: { type: "object" as const, ...parameters },
      annotations: { readOnlyHint: true, openWorldHint: false },
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const tool = TOOLS.find(({ name }) => name === params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool ${params.name}.`);
    const refreshSchema = Date.now() - readAt > SCHEMA_LIFE_MS;
    if (refreshSchema) readAt = Date.now();
    try {
      const inquiry = await conversation.inquire({ signal, refreshSchema });
      const { text, failed } = await runTool(tool, inquiry, params.arguments, DELIVERY);
      return resultOf(text, failed);
    } catch (error) {
      if (error instanceof PgtalkError) return resultOf(error.message, true);
      throw error;
    }
  });
  return server;
}

function resultOf(text: string, isError: boolean): CallToolResult {
  return { content: [{ type: "text", text }], isError };
}
