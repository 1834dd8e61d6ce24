import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { closest, distance } from "fastest-levenshtein";
import { describeTables, tableNames } from "../../app/schema.js";
import type { AttachedTable } from "../../attachments/attachment.js";
import { UsageError } from "../../errors.js";
import { addDefinition, addExample, DEFAULT_NOTES } from "../../notes/add.js";
import { CHART_KINDS } from "../../render/requested-chart.js";
import { renderChart } from "../../render/terminal-chart.js";
import type { Result } from "../../store/turn.js";
import { printSchema, printTable } from "../commands/schema.js";
import { printSessions, turnsOf } from "../commands/sessions.js";
import { sqlTurn } from "../commands/sql.js";
import { type Context, queryOptions } from "../context.js";
import { exportTo, FORMATS } from "../export.js";
import { counted, print, prose, say, screenOf, showStatus, tell } from "../screen.js";
import { renderRows, renderStatements, requestOf } from "../turn.js";
import type { Chat } from "./session.js";

interface ChatCommand {
  /** What follows its name. Without brackets, it is required. */
  takes?: string;
  help: string;
  /** It may give an exit status, which counts when the chat is piped. */
  run(chat: Chat, text: string, context: Context): unknown;
}

export const COMMANDS: Record<string, ChatCommand> = {
  "/help": { help: "show this list", run: help },
  "/sql": { takes: "[STATEMENT]", help: "run a read yourself, or show the last SQL", run: sql },
  "/rows": { takes: "[N]", help: "show the rows of the last answer's query N, or of its last", run: rows },
  "/chart": { takes: "[KIND]", help: `draw the last result: ${CHART_KINDS.join(", ")}`, run: chart },
  "/edit": {
    takes: "INSTRUCTION",
    help: "change data: preview, confirm, apply",
    run: async (chat, text, context) =>
      (await import("../edit/edit.js")).editTurn(context, chat.session, text, { inChat: true }),
  },
  "/propose": {
    takes: "INSTRUCTION",
    help: "preview a change, and store it for someone to apply",
    run: async (chat, text, context) =>
      (await import("../edit/edit.js")).editTurn(context, chat.session, text, { inChat: true, propose: true }),
  },
  "/proposals": {
    help: "list the proposals on this database",
    run: async (chat, _, context) => (await import("../edit/proposals.js")).listTurn(context, chat.session),
  },
  "/apply": {
    takes: "ID",
    help: "preview a proposal again, confirm, apply",
    run: async (chat, text, context) =>
      (await import("../edit/proposals.js")).applyTurn(context, chat.session, text, { inChat: true }),
  },
  "/withdraw": {
    takes: "ID",
    help: "close a proposal, so that nobody can apply it",
    run: async (chat, text, context) =>
      (await import("../edit/proposals.js")).withdrawTurn(context, chat.session, text),
  },
  "/edits": {
    help: "list the edits on this database",
    run: async (chat, _, context) => (await import("../edit/undo.js")).listTurn(context, chat.session),
  },
  "/undo": {
    takes: "[ID]",
    help: "take back your last edit, or that one",
    run: async ({ session }, text, context) =>
      (await import("../edit/undo.js")).undoTurn(context, session, text || undefined, { inChat: true }),
  },
  "/report": {
    takes: "[[save] NAME]",
    help: "list the reports, run one with KEY=VALUE after it, or save the last SQL as one",
    run: async (chat, text, context) => (await import("../commands/report.js")).reportTurn(context, chat.session, text),
  },
  "/health": {
    help: "look for faults in the database",
    run: async (chat, _, context) => (await import("../commands/health.js")).healthTurn(context, chat.session),
  },
  "/explain": {
    takes: "[STATEMENT]",
    help: "show the plan of a statement, or of the last SQL",
    run: async (chat, text, context) =>
      (await import("../commands/tune.js")).explainTurn(
        context,
        chat.session,
        text || (lastResults(chat).at(-1) as Result).sql,
      ),
  },
  "/tune": {
    takes: "[STATEMENT]",
    help: "advise indexes for a statement, or for the server's heaviest",
    run: async (chat, text, context) =>
      (await import("../commands/tune.js")).tuneTurn(context, chat.session, text || undefined),
  },
  "/attach": { takes: "[FILE]", help: "read a .csv or .xlsx file as a table, or list those attached", run: attach },
  "/detach": { help: "forget the attached files", run: detach },
  "/schema": {
    takes: "[TABLE]",
    help: "show the schema as the model is shown it, or one table in full",
    run: schema,
  },
  "/refresh-schema": { help: "read the schema again, and show what changed", run: refreshSchema },
  "/export": {
    takes: "[FILE]",
    help: "write the chat (.md, .html) or the last result in full (.csv, .json, .xlsx)",
    run: exportChat,
  },
  "/remember": { takes: "DEFINITION", help: "add a definition to the team's notes", run: remember },
  "/save": { takes: "[QUESTION]", help: "add the last question and its SQL to the notes", run: save },
  "/history": { help: "show this session's questions and answers", run: history },
  "/new": { takes: "[NAME]", help: "start a new session, and keep this one", run: startNew },
  "/sessions": {
    help: "list the sessions on this database",
    run: async (chat) => printSessions(await chat.sessions(), chat.label),
  },
  "/resume": { takes: "[NAME]", help: "go on with that session, or with the one before", run: resume },
  "/clear": { help: "delete this session's turns", run: clear },
};

export async function runCommand(chat: Chat, line: string, context: Context): Promise<unknown> {
  const [, name = "", text = ""] = /^(\S+)\s*(.*)$/s.exec(line) ?? [];
  const command = COMMANDS[name.toLowerCase()];
  if (!command)
    throw misuse(`There is no command ${name}.${suggestion(name, Object.keys(COMMANDS))} /help lists them.`);
  if (!command.takes && text) throw misuse(`${name} takes nothing after it.`);
  if (command.takes && !command.takes.startsWith("[") && !text) throw misuse(`Use it as: ${name} ${command.takes}`);
  return command.run(chat, text, context);
}

/** Reads the schema, unless it is known, and notes its tables for completion. */
export async function learnTables(chat: Chat, context: Context): Promise<void> {
  showStatus("Reading the schema");
  chat.tables = await tableNames(chat.session, queryOptions(context));
}

function misuse(message: string): UsageError {
  return new UsageError("wrong_usage", message);
}

function suggestion(typed: string, names: string[]): string {
  const nearest = names.length > 0 && closest(typed, names);
  return nearest && distance(typed, nearest) <= 2 ? ` Did you mean ${nearest}?` : "";
}

function help(): void {
  const screen = screenOf();
  const entries = Object.entries(COMMANDS).map(([name, { takes = "", help }]) => [`${name} ${takes}`, help] as const);
  const column = Math.max(...entries.map(([usage]) => usage.length)) + 2;
  const indent = screen.width < 70 ? 2 : column;
  for (const [usage, text] of entries) {
    const lines = prose(text, { ...screen, width: screen.width - indent }).replaceAll("\n", `\n${" ".repeat(indent)}`);
    print((indent === column ? usage.padEnd(column) : `${usage}\n  `) + lines);
  }
  say("\nAnything else is a question. Tab completes, Alt-Enter breaks a line, Ctrl-C stops a turn, and exit leaves.");
}

async function sql(chat: Chat, text: string, context: Context): Promise<void> {
  if (text) return sqlTurn(context, chat.session, text);
  const last = chat.session.turns.findLast((turn) => turn.results.length > 0);
  if (last) print(renderStatements(last.results.map((result) => result.sql)));
  else tell("No SQL has run yet.");
}

function lastResults({ session }: Chat): Result[] {
  const results = session.turns.findLast((turn) => turn.results.length > 0)?.results;
  if (!results) throw misuse("No query has run yet.");
  return results;
}

function rows(chat: Chat, text: string): void {
  const results = lastResults(chat);
  const result = text ? results[Number(text) - 1] : results.at(-1);
  if (!result) throw misuse(`Give the number of one of the last answer's queries, from 1 to ${results.length}.`);
  print(renderRows(result));
}

function chart(chat: Chat, text: string): void {
  const kind = text ? CHART_KINDS.find((each) => each === text.toLowerCase()) : "any";
  if (!kind) throw misuse(`The kinds of chart are ${CHART_KINDS.join(", ")}.`);
  print(renderChart(lastResults(chat).at(-1) as Result, screenOf(), kind) ?? "");
}

async function attach(chat: Chat, text: string, context: Context): Promise<void> {
  // A file that cannot be read is not kept, or it would fail every later turn.
  const attachments = [...new Set([...context.attachments, ...(text ? [pathIn(text)] : [])])];
  const { attached } = await chat.session.attachedGateway(queryOptions({ ...context, attachments }));
  context.attachments.splice(0, Infinity, ...attachments);
  if (attached.length === 0) tell("No file is attached.");
  tellAttached(attached);
  await learnTables(chat, context);
}

async function detach(chat: Chat, _: string, context: Context): Promise<void> {
  tell(`Detached ${counted(context.attachments.splice(0).length, "file")}.`);
  await learnTables(chat, context);
}

export function tellAttached(tables: readonly AttachedTable[]): void {
  for (const { file, name, columns, rowNumbers } of tables) {
    const shape = columns.map((column) => `${column.name} ${column.type}`).join(", ");
    tell(`${file} is the table ${name} (${shape}), with ${counted(rowNumbers.length, "row")}.`);
  }
}

async function schema(chat: Chat, text: string, context: Context): Promise<void> {
  if (!text) return printSchema(context, chat.session);
  const tables = await describeTables(chat.session, text, queryOptions(context));
  if (tables.length === 0) {
    throw misuse(`There is no table ${text}.${suggestion(text, chat.tables)} If it is new, /refresh-schema finds it.`);
  }
  for (const table of tables) printTable(table);
}

async function refreshSchema(chat: Chat, _: string, context: Context): Promise<void> {
  showStatus("Reading the schema");
  const changes = await chat.session.refreshSchema(queryOptions(context));
  say(changes.join("\n") || "The schema has not changed.");
  await learnTables(chat, context);
}

async function exportChat(chat: Chat, text: string, context: Context): Promise<void> {
  const given = pathIn(text) || "md";
  const path = FORMATS.includes(given)
    ? `pgtalk-${chat.name.replace(/[^\p{L}\d-]+/gu, "_").slice(0, 60)}.${given}`
    : given;
  if (existsSync(path) && context.confirm && !(await context.confirm("That file exists. Replace it?"))) return;
  await exportTo(path, { turns: chat.session.turns, title: chat.name, source: { session: chat.session, context } });
}

async function remember(_: Chat, text: string, { settings: { notes = DEFAULT_NOTES } }: Context): Promise<void> {
  await addDefinition(notes, text);
  tell(`Added to ${notes}.`);
}

async function save(chat: Chat, text: string, { settings: { notes = DEFAULT_NOTES } }: Context): Promise<void> {
  const turn = chat.session.turns.findLast(({ kind }) => kind === "question" || kind === "sql");
  const sql = turn?.results.at(-1)?.sql;
  if (!turn || !sql) throw misuse("The last question has no SQL to save.");
  if (turn.kind === "sql" && !text) throw misuse("Say which question that SQL answers: /save QUESTION");
  const question = text || turn.question;
  await addExample(notes, { question, sql });
  tell(`Added "${question}" and its SQL to ${notes}.`);
}

function history({ session: { turns } }: Chat): void {
  if (turns.length === 0) tell("This session has no turns yet.");
  for (const [index, turn] of turns.entries()) {
    say(`${index > 0 ? "\n" : ""}> ${requestOf(turn)}`, "bold");
    say(turn.answer || counted(turn.results.at(-1)?.cells.length ?? 0, "row"));
  }
}

async function startNew(chat: Chat, text: string): Promise<void> {
  const name = unquoted(text) || undefined;
  const taken = (await chat.sessions()).some((session) => session.name === name);
  if (taken) throw misuse(`There is a session "${name}" already. /resume ${text} goes on with it.`);
  await chat.open(name);
}

async function resume(chat: Chat, text: string): Promise<void> {
  const name = unquoted(text) || (await chat.sessions()).find((session) => session.name !== chat.name)?.name;
  if (name === undefined) throw misuse("There is no other session on this database.");
  await turnsOf(chat.store, { ...chat.key, name });
  await chat.open(name);
}

async function clear(chat: Chat, _: string, { confirm }: Context): Promise<void> {
  const { length } = chat.session.turns;
  if (length > 0 && confirm && !(await confirm(`Delete this session's ${counted(length, "turn")}?`))) return;
  await chat.store.delete(chat.key);
  await chat.open(chat.name);
}

function pathIn(text: string): string {
  return unquoted(text).replace(/^~(?=[\\/])/, homedir);
}

function unquoted(text: string): string {
  return text.replace(/^(["'])(.*)\1$/s, "$2");
}
