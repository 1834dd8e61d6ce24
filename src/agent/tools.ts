import { UsageError } from "../errors.js";
import type { ToolSpec } from "../model/model.js";
import { unfenced } from "../model/written-calls.js";
import { describeTable, joinCondition } from "../schema/describe.js";
import { readSnapshot, type Snapshot, type Table } from "../schema/snapshot.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { type Attempt, attempt, isSqlError, type Success } from "./attempt.js";
import type { Inquiry } from "./inquiry.js";
import { reportAttempt, reportError, reportRows } from "./report.js";

/** Text for the model, and for the application the query behind it. A failure is a result too: the model reads it. */
export interface ToolResult {
  text: string;
  failed: boolean;
  success?: Success;
}

interface Call {
  inquiry: Inquiry;
  /** The tool's one argument; empty if an optional one was left out. */
  argument: string;
  /** How many characters the result may take. */
  room: number;
}

export interface Tool {
  name: string;
  description: string;
  argument?: { name: string; description: string; optional?: true };
  run(call: Call): Promise<string | ToolResult>;
}

const SQL = { name: "sql", description: "One PostgreSQL statement" };
const TABLE = { name: "table", description: "A table or view, as in SQL" };
const MOST_FOUND = 8;

export const TOOLS: Tool[] = [
  {
    name: "run_query",
    description: "Run one SQL statement and get its rows.",
    argument: SQL,
    run: async (call) => reported(await attempt(call.inquiry, unfenced(call.argument)), call),
  },
  {
    name: "search_schema",
    description: "Find the tables whose names, columns or comments bear on some words.",
    argument: { name: "query", description: "A few words" },
    async run({ inquiry, argument }) {
      const found = (await inquiry.knowledge.search(await schemaOf(inquiry))).rank(argument);
      return found.length > 0 ? describe(inquiry, found.slice(0, MOST_FOUND)) : "No table matches. Try other words.";
    },
  },
  {
    name: "get_table_schema",
    description: "Get a table's columns, types, keys and comments.",
    argument: TABLE,
    run: async (call) => describe(call.inquiry, [await tableOf(call)]),
  },
  {
    name: "list_tables",
    description: "List the tables and views.",
    argument: { name: "schema", description: "Only this schema", optional: true },
    async run({ inquiry, argument }) {
      const tables = (await schemaOf(inquiry)).tables.filter(({ schema }) => !argument || schema === argument);
      const lines = tables.map(({ ref, kind, rows }) => `${ref}: ${kind}${rows > 0 ? `, about ${rows} rows` : ""}`);
      return [`${tables.length} in all.`, ...lines].join("\n");
    },
  },
  {
    name: "get_table_sample",
    description: "Get a few rows of a table.",
    argument: TABLE,
    async run(call) {
      const table = await tableOf(call);
      const columns = table.columns.map((column) => quoteName(column.name)).join(", ");
      return reported(await attempt(call.inquiry, `SELECT ${columns} FROM ${table.ref} LIMIT 5`), call);
    },
  },
  {
    name: "get_foreign_keys",
    description: "List how tables join.",
    argument: { ...TABLE, optional: true },
    async run(call) {
      const tables = call.argument ? [await tableOf(call)] : (await schemaOf(call.inquiry)).tables;
      const links = [...new Set(tables.flatMap((table) => table.links))];
      const lines = links.map(
        (link) => joinCondition(link) + (link.declared ? "" : " (not declared; inferred from names)"),
      );
      return lines.join("\n") || "There are none.";
    },
  },
  {
    name: "get_table_stats",
    description: "Get a table's estimated row count, its size on disk and its indexes.",
    argument: TABLE,
    async run(call) {
      const table = await tableOf(call);
      const parts = [table, ...table.partitions].map((part) => `${quoteText(qualifiedName(part))}::regclass`);
      return facts(
        call,
        `
        SELECT sum(reltuples) FILTER (WHERE reltuples >= 0 AND relkind <> 'p')::bigint AS estimated_rows,
          pg_size_pretty(sum(pg_total_relation_size(oid))) AS size, ${table.partitions.length} AS partitions,
          (SELECT string_agg(pg_get_indexdef(indexrelid), '; ') FROM pg_catalog.pg_index WHERE indrelid = ${parts[0]}) AS indexes
        FROM pg_catalog.pg_class WHERE oid IN (${parts.join(", ")})`,
      );
    },
  },
  {
    name: "get_db_info",
    description: "Get the server's version and time, the database's name, the role and the extensions.",
    run: (call) =>
      facts(
        call,
        `
        SELECT current_database() AS database, current_user AS role, current_setting('server_version') AS version,
          now() AS now, current_setting('TimeZone') AS time_zone, pg_is_in_recovery() AS is_standby,
          (SELECT string_agg(extname, ', ') FROM pg_catalog.pg_extension) AS extensions`,
      ),
  },
  {
    name: "explain_query",
    description: "Get the plan of a SELECT, with estimated rows and costs, without running it.",
    argument: SQL,
    async run(call) {
      const query = unfenced(call.argument).replace(/^explain\s+(\([\w\s,]*\)|analy[sz]e\b|verbose\b|\s)*/i, "");
      return reported(await attempt(call.inquiry, `EXPLAIN (COSTS) ${query}`), call);
    },
  },
];

export function specOf({ name, description, argument }: Tool): ToolSpec {
  const properties = argument ? { [argument.name]: { type: "string", description: argument.description } } : {};
  const required = argument && !argument.optional ? [argument.name] : [];
  return { name, description, parameters: { type: "object", properties, required } };
}

export async function runTool(tool: Tool, inquiry: Inquiry, input: unknown, room: number): Promise<ToolResult> {
  // Every tool has one argument at most, so it is plain what is meant whatever the model has called it.
  const fields: Record<string, unknown> =
    typeof input === "string" && !input.startsWith("{") ? { input } : Object(input);
  const texts = Object.values(fields).filter((value) => typeof value === "string");
  const argument = fields[tool.argument?.name ?? ""] ?? (texts.length === 1 ? texts[0] : "");
  if (tool.argument && (typeof argument !== "string" || !(argument || tool.argument.optional))) {
    return { text: `${tool.name} takes JSON of the form {"${tool.argument.name}": "…"}.`, failed: true };
  }
  try {
    const result = await tool.run({ inquiry, argument: String(argument), room });
    if (typeof result !== "string") return result;
    const cut =
      result.length > room ? `${result.slice(0, result.lastIndexOf("\n", room) + 1 || room)}… (cut short)` : result;
    return { text: cut, failed: false };
  } catch (error) {
    if (error instanceof UsageError && error.code === "unknown_table") return { text: error.message, failed: true };
    if (isSqlError(error)) return { text: await reportError("SELECT", error, inquiry.privacy), failed: true };
    throw error;
  }
}

async function reported(outcome: Attempt, { inquiry, room }: Call): Promise<ToolResult> {
  const text = await reportAttempt(outcome, inquiry.privacy, room);
  return outcome.ok ? { text, failed: false, success: outcome } : { text, failed: true };
}

/** Facts from the catalogue, which are no stored values. */
async function facts({ inquiry, room }: Call, sql: string): Promise<string> {
  return reportRows({ rows: await inquiry.gateway.read(sql), withheld: [] }, room);
}

/** Where the first read failed, a tool that needs the schema is the asking that tries again. */
async function schemaOf({ snapshot, gateway }: Inquiry): Promise<Snapshot> {
  return snapshot ?? readSnapshot(gateway);
}

async function tableOf({ inquiry, argument }: Call): Promise<Table> {
  const snapshot = await schemaOf(inquiry);
  const bare = argument.replaceAll('"', "").trim().toLowerCase();
  const table =
    snapshot.tables.find(({ ref }) => ref === argument) ??
    snapshot.tables.find(({ schema, name }) => `${schema}.${name}`.toLowerCase() === bare) ??
    snapshot.find(undefined, bare) ??
    snapshot.tables.find(({ name }) => name.toLowerCase() === bare);
  if (table) return table;
  throw new UsageError("unknown_table", `There is no table ${argument}. Try search_schema or list_tables.`);
}

async function describe(inquiry: Inquiry, tables: Table[]): Promise<string> {
  const detail = { samples: await inquiry.samples(tables), isPrivate: inquiry.privacy.isPrivate, forWriting: true };
  return tables.map((table) => describeTable(table, detail)).join("\n");
}
