import type { AgentEvent } from "../../src/agent/events.js";
import type { AnswerEvent } from "../../src/app/chats/lease.js";
import { counted } from "../ui/format.js";

export interface Step {
  label: string;
  sql?: string;
  /** The row count, the error, or the model's remark. */
  note?: string;
  failed?: boolean;
}

/** What the events of an answer add up to, so far. */
export interface Progress {
  /** What is happening now, in a few words. */
  doing: string;
  text: string;
  steps: Step[];
  notices: string[];
  model?: string;
  queued?: boolean;
  /** A download or a conversion of the built-in model. */
  transfer?: { label: string; done: number; total: number };
}

export const STARTED: Progress = { doing: "Thinking", text: "", steps: [], notices: [] };

const STALE = "The database's tables have changed since pgtalk read them. Refresh them on the Schema page.";

const TOOLS: Record<string, string> = {
  search_schema: "Searched the tables",
  list_tables: "Listed the tables",
  get_table_schema: "Read a table's columns",
  get_table_sample: "Looked at sample rows",
  get_foreign_keys: "Checked how tables are linked",
  get_table_stats: "Read a table's statistics",
  get_db_info: "Read the database's details",
  check_health: "Checked the database's health",
  get_activity: "Looked at what is running",
  get_heaviest_statements: "Read the heaviest statements",
  advise_indexes: "Looked for indexes that would help",
  explain_query: "Read a query's plan",
};

export function advance(before: Progress, event: AnswerEvent): Progress {
  const now = { ...before, queued: false, transfer: undefined, doing: STARTED.doing };
  const withStep = (step: Step): Progress => ({ ...now, steps: [...now.steps, step] });
  const withNotice = (text: string): Progress => ({ ...before, notices: [...new Set([...before.notices, text])] });
  switch (event.type) {
    case "queued":
      return { ...now, queued: true, doing: "Waiting for its turn" };
    case "model":
      return { ...now, model: event.name };
    case "progress":
      return event.done < event.total ? { ...now, transfer: event, doing: "Getting the model ready" } : now;
    case "text":
      return { ...now, text: now.text + event.text, doing: "Writing the answer" };
    case "thinking":
      return { ...withStep({ label: "Made a note", note: event.text }), text: "" };
    case "tool":
      // A statement has events of its own.
      return event.name === "run_query" ? now : withStep(toolStep(event.name, event.input));
    case "query":
      return { ...withStep({ label: "Started a query", sql: event.sql }), doing: "Running a query" };
    case "result": {
      const at = now.steps.findLastIndex(({ sql, note }) => sql && !note);
      return {
        ...now,
        steps: now.steps.map((step, index) => (index === at ? { ...step, ...outcomeOf(event) } : step)),
      };
    }
    case "repair":
      return withStep({ label: "Revised the query", note: event.text });
    case "notice":
      return withNotice(event.text);
    case "stale_schema":
      return withNotice(STALE);
    default:
      return before;
  }
}

function toolStep(name: string, input: unknown): Step {
  const { sql, table, query } = Object(input) as Record<string, unknown>;
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const label = Object.hasOwn(TOOLS, name) ? (TOOLS[name] as string) : `Used the tool “${name.replaceAll("_", " ")}”`;
  return { label, sql: text(sql), note: text(table) ?? text(query) };
}

function outcomeOf(event: Extract<AgentEvent, { type: "result" }>): Step {
  if (event.error !== undefined) return { label: "A query failed", note: event.error, failed: true };
  return { label: "Ran a query", note: `${counted(event.rowCount, "row")}${event.truncated ? ", cut short" : ""}` };
}
