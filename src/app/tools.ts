import type { Emit } from "../agent/events.js";
import { alwaysSection, MCP_RULES } from "../agent/prompts.js";
import type { Delivery } from "../agent/report.js";
import { runTool, specOf, TOOLS } from "../agent/tools.js";
import { PgtalkError } from "../errors.js";
import type { Database } from "../gateway/database.js";
import type { ToolSpec } from "../model/model.js";
import type { QueryOptions } from "./options.js";
import { Session } from "./session.js";

/** The read tools, for a model that someone else drives. */
export interface Toolbox {
  /** How to use the tools, and the team's rules. */
  instructions: string;
  specs: ToolSpec[];
  /** Undefined if there is no such tool. */
  call(name: string, input: unknown, signal: AbortSignal): Promise<{ text: string; failed: boolean } | undefined>;
}

/** Clients cut or refuse a much longer result, and their user sees rows only through their model. */
const DELIVERY: Delivery = { room: 40_000, userSeesRows: false };
/** A client keeps its server for days, and has no way to ask for the schema to be read again. */
const SCHEMA_LIFE_MS = 60_000;

/** Wrong options, such as a private column that does not exist, fail here. */
export async function openToolbox(database: Database, options: QueryOptions): Promise<Toolbox> {
  let readAt = Date.now();
  const onEvent: Emit = (event) => {
    if (event.type === "stale_schema") readAt = 0;
    // Other events quote errors whole, and a client may show its model the server's log.
    if (event.type === "notice") options.onEvent?.(event);
  };
  const session = await Session.open(database, { ...options, onEvent });
  const { notes } = await session.context();
  return {
    instructions: MCP_RULES + alwaysSection(notes),
    specs: TOOLS.map(specOf),
    async call(name, input, signal) {
      const tool = TOOLS.find((each) => each.name === name);
      if (!tool) return undefined;
      const refreshSchema = Date.now() - readAt > SCHEMA_LIFE_MS;
      if (refreshSchema) readAt = Date.now();
      try {
        return await runTool(tool, await session.context({ signal, refreshSchema }), input, DELIVERY);
      } catch (error) {
        if (error instanceof PgtalkError) return { text: error.message, failed: true };
        throw error;
      }
    },
  };
}
