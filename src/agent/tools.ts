import { isSqlError, UsageError } from "../errors.js";
import type { ToolSpec } from "../model/model.js";
import { unfenced } from "../model/written-calls.js";
import { relevantNotes } from "../notes/notes.js";
import { withoutCopies } from "../schema/copies.js";
import { type Detail, describeTable, joinCondition } from "../schema/describe.js";
import { matchValues } from "../schema/matches.js";
import { estimatedRows, type Snapshot, type Table } from "../schema/snapshot.js";
import { narrowed } from "../schema/wide.js";
import { explanationOf } from "../sql/explain.js";
import { parse } from "../sql/parse.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { type Attempt, attempt, type Success } from "./attempt.js";
import { MOST_COLUMNS, platformLast, rankTables, samplesFor, topicOf } from "./briefing.js";
import type { QueryContext } from "./context.js";
import { withoutOthersLiterals } from "./literals.js";
import { alwaysSection, hintsMessage } from "./prompts.js";
import { type Delivery, reportAttempt, reportError, reportRows } from "./report.js";

/** Text for the model, and for the application the query behind it. A failure is a result too: the model reads it. */
export interface ToolResult {
  /** Of the error that a read ended in. */
  code?: string;
  /** Of a write that the server refused. */
  sqlstate?: string | undefined;
  /** The writes before this call are no longer part of the edit. */
  discarded?: true;
  text: string;
  failed: boolean;
  success?: Success;
}

interface Call {
  context: QueryContext;
  /** The tool's one argument; empty if an optional one was left out. */
  argument: string;
  delivery: Delivery;
}

export interface Tool {
  name: string;
  description: string;
  argument?: { name: string; description: string; optional?: true };
  /** It tells of this moment, so a model may call it again and again to see whether anything changes. */
  isLive?: true;
  run(call: Call): Promise<string | ToolResult>;
}

const SQL = { name: "sql", description: "One PostgreSQL statement" };
const TABLE = { name: "table", description: "A table or view, as in SQL" };
const MOST = { found: 10, sampled: 30 };

/** All that an edit needs. */
export const DATA_TOOLS: Tool[] = [
  {
    name: "run_query",
    description: "Run one SQL statement and get its rows.",
    argument: SQL,
    run: async (call) => reported(await attempt(call.context, unfenced(call.argument)), call),
  },
  {
    name: "search_schema",
    description: "Find the tables, the stored values and the team's notes that bear on some words.",
    argument: { name: "query", description: "A few words, with other names that the schema might use for them" },
    run: search,
  },
  {
    name: "get_table_schema",
    description: "Get a table's columns, types, constraints, triggers and comments, or a view's query.",
    argument: TABLE,
    async run(call) {
      const table = await tableOf(call);
      const namesAlone = table.columns.length > MOST_COLUMNS.withRoom && { samples: new Map(), brief: true };
      return describe(call.context, [table], namesAlone || { whole: true });
    },
  },
  {
    name: "list_tables",
    description: "List the tables and views.",
    argument: { name: "schema", description: "Only this schema", optional: true },
    async run({ context, argument }) {
      const snapshot = await schemaOf(context);
      const { tables: all, remarks } = argument ? { ...snapshot, remarks: [] } : withoutCopies(snapshot, "");
      const tables = platformLast(all).filter(({ schema }) => !argument || plain(schema) === plain(argument));
      const lines = tables.map(
        (table) => `${table.ref}: ${table.kind}${estimatedRows(table) ? `, about ${table.rows} rows` : ""}`,
      );
      return [`${tables.length} in all.`, ...remarks, ...lines].join("\n");
    },
  },
  {
    name: "get_table_sample",
    description: "Get a few rows of a table.",
    argument: TABLE,
    async run(call) {
      const table = await tableOf(call);
      if (table.platform || table.ofOthers) {
        return `${table.ref} is not sampled: it ${table.platform ? "belongs to the platform" : "may hold other tenants' rows"}.`;
      }
      const columns = table.columns.map((column) => quoteName(column.name)).join(", ");
      return reported(await attempt(call.context, `SELECT ${columns} FROM ${table.ref} LIMIT 5`), call);
    },
  },
  {
    name: "get_foreign_keys",
    description: "List how tables join.",
    argument: { ...TABLE, optional: true },
    async run(call) {
      const tables = call.argument ? [await tableOf(call)] : withoutCopies(await schemaOf(call.context), "").tables;
      const links = [...new Set(tables.flatMap((table) => table.links))];
      const lines = links.map(
        (link) =>
          joinCondition(link) +
          (link.declared ? "" : ` (not declared; inferred from names${link.unique ? "" : ", and may repeat rows"})`),
      );
      return lines.join("\n") || "None are known.";
    },
  },
  {
    name: "get_table_stats",
    description: "Get a table's estimated row count, its size on disk and its indexes.",
    argument: TABLE,
    async run(call) {
      const table = await tableOf(call);
      if (table.attached) return `${table.ref} is an attached file of ${table.rows} rows, with no index.`;
      if (table.rowSecurity || table.ofOthers)
        return "Row security is in use, so there are no figures. Count the rows.";
      const id = `${quoteText(qualifiedName(table))}::regclass::oid`;
      return facts(
        call,
        `
        WITH RECURSIVE parts AS (
          SELECT ${id} UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN parts ON inhparent = oid)
        SELECT sum(reltuples::float8) FILTER (WHERE reltuples >= 0 AND relkind <> 'p')::bigint AS estimated_rows,
          pg_size_pretty(sum(pg_total_relation_size(oid))) AS size, ${table.partitions.length} AS partitions,
          (SELECT string_agg(pg_get_indexdef(indexrelid), '; ') FROM pg_catalog.pg_index WHERE indrelid = ${id}) AS indexes
        FROM pg_catalog.pg_class JOIN parts USING (oid)`,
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
    description: "Get the plan of a statement, with estimated rows and costs, without running it.",
    argument: SQL,
    async run(call) {
      const given = unfenced(call.argument);
      // The gateway reports a statement that does not parse.
      const query = await parse(given).then(explanationOf, () => undefined);
      return reported(await attempt(call.context, `EXPLAIN (COSTS) ${query?.query.trim() ?? given}`), call);
    },
  },
];

const diagnosis = () => import("./diagnosis.js");

/** Every question pays for these descriptions, so they are short, and the code behind them loads when it is called. */
const ADVICE_TOOLS: Tool[] = [
  {
    name: "check_health",
    description: "Check the server for faults (locks, vacuum, indexes, sequences, replication), with fixes.",
    isLive: true,
    run: async ({ context }) => (await diagnosis()).healthText(context.gateway),
  },
  {
    name: "get_activity",
    description: "See what sessions are running now, and who blocks whom.",
    isLive: true,
    run: async ({ context }) => (await diagnosis()).activityText(context.gateway),
  },
  {
    name: "get_heaviest_statements",
    description: "List the statements that take the server the most time.",
    isLive: true,
    run: async ({ context }) => (await diagnosis()).statementsText(context.gateway),
  },
  {
    name: "advise_indexes",
    description: "Say where statements spend their time, and which indexes would help. Nothing is run.",
    argument: { name: "sql", description: "May hold $1. Default: the heaviest", optional: true },
    async run({ context, argument }) {
      const result = await (await diagnosis()).tuningText(context, unfenced(argument) || undefined);
      return result.failed ? result : result.text;
    },
  },
];

export const TOOLS = [...DATA_TOOLS, ...ADVICE_TOOLS];

export function specOf({ name, description, argument }: Tool): ToolSpec {
  const properties = argument ? { [argument.name]: { type: "string", description: argument.description } } : {};
  const required = argument && !argument.optional ? [argument.name] : [];
  return { name, description, parameters: { type: "object", properties, required } };
}

export async function runTool(
  tool: Tool,
  context: QueryContext,
  input: unknown,
  delivery: Delivery,
): Promise<ToolResult> {
  const argument = argumentIn(input, tool);
  if (tool.argument && !argument && !tool.argument.optional) {
    return { text: `${tool.name} takes JSON of the form {"${tool.argument.name}": "…"}.`, failed: true };
  }
  try {
    const result = await tool.run({ context, argument, delivery });
    if (typeof result !== "string") return result;
    const { room } = delivery;
    if (result.length <= room) return { text: result, failed: false };
    const kept = result.slice(0, result.lastIndexOf("\n", room) + 1 || room).toWellFormed();
    return { text: `${kept}… (cut short)`, failed: false };
  } catch (error) {
    if (error instanceof UsageError && error.code === "unknown_table") return { text: error.message, failed: true };
    if (isSqlError(error)) return { text: await reportError("SELECT", error, context.privacy), failed: true };
    throw error;
  }
}

/** Every tool has one argument at most, so it is plain what is meant whatever the model has called it. */
export function argumentIn(input: unknown, { argument }: Tool): string {
  if (typeof input === "string") return /^\s*[{[]/.test(input) ? "" : input;
  const texts = Object.entries(Object(input)).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
  const schema = argument?.name === TABLE.name ? texts.find(([name]) => /^schema/.test(name)) : undefined;
  const others = texts.filter((entry) => entry !== schema);
  const [, text = ""] = others.find(([name]) => name === argument?.name || others.length === 1) ?? [];
  return schema?.[1] && text && !text.includes(".") ? `${schema[1]}.${text}` : text;
}

async function reported(outcome: Attempt, { context, delivery }: Call): Promise<ToolResult> {
  const text = await reportAttempt(
    outcome.ok ? await withoutOthersLiterals(context, outcome) : outcome,
    context.privacy,
    delivery,
  );
  return outcome.ok ? { text, failed: false, success: outcome } : { text, failed: true, code: outcome.error.code };
}

/** Facts from the catalogue, which are no stored values. */
async function facts({ context, delivery }: Call, sql: string): Promise<string> {
  return reportRows(
    { rows: await context.gateway.with({ tables: ["pg_catalog.*"] }).read(sql), withheld: [] },
    delivery,
  );
}

async function schemaOf({ snapshot, cache, gateway }: QueryContext): Promise<Snapshot> {
  return snapshot ?? cache.fallback(gateway);
}

async function search({ context, argument, delivery }: Call): Promise<string> {
  const snapshot = await schemaOf(context);
  const notes = relevantNotes(context.notes, argument);
  const topic = topicOf(argument, notes);
  const { tables: among, remarks } = withoutCopies(snapshot, argument);
  const named = new Set((await context.cache.search(snapshot)).rank(topic));
  // "Ireland" names no table, so values are looked for in others too.
  const ranked = await rankTables(context, snapshot, topic, among);
  const sampled = ranked.slice(0, MOST.sampled);
  const best = ranked.filter((table) => named.has(table)).slice(0, MOST.found);
  const detail = { narrowed: narrowed([...sampled, ...best], topic, MOST_COLUMNS.without) };
  const matches = matchValues(argument, sampled, await samplesFor(context, sampled, detail)).filter(
    ({ table, column }) => !context.privacy.isPrivate(table, column),
  );
  const found = [...new Set([...best, ...matches.map((match) => match.table)])];
  const tables =
    found.length > 0 ? await describe(context, found, detail) : "No table matches. Try other words, or list_tables.";
  // An MCP client need not pass the server's instructions on.
  const rules = delivery.userSeesRows ? "" : alwaysSection(notes);
  return `${rules}\n\n${hintsMessage({ notes, matches }, [tables, ...remarks].join("\n"))}`.trimStart();
}

function plain(name: string): string {
  return name.replaceAll('"', "").trim().toLowerCase();
}

async function tableOf({ context, argument }: Call): Promise<Table> {
  const snapshot = await schemaOf(context);
  const bare = plain(argument);
  const table =
    snapshot.tables.find((each) => [each.ref, qualifiedName(each)].includes(argument)) ??
    snapshot.tables.find(({ schema, name }) => `${schema}.${name}`.toLowerCase() === bare) ??
    snapshot.find(undefined, bare) ??
    snapshot.tables.find(({ name }) => name.toLowerCase() === bare);
  if (table) return table;
  throw new UsageError("unknown_table", `There is no table ${argument}. Try search_schema or list_tables.`);
}

async function describe(context: QueryContext, tables: Table[], given: Partial<Detail>): Promise<string> {
  const samples = given.samples ?? (await samplesFor(context, tables, given));
  const detail = { ...given, samples, isPrivate: context.privacy.isPrivate, forWriting: true };
  return tables.map((table) => describeTable(table, detail)).join("\n");
}
