import { answerOf } from "../../app/answer.js";
import { databaseLabel } from "../../app/database.js";
import { StorageError, UsageError } from "../../errors.js";
import { toMarkdown } from "../../render/markdown.js";
import { renderTable } from "../../render/table.js";
import type { SessionKey, SessionStore, SessionSummary } from "../../store/store.js";
import type { Turn } from "../../store/turn.js";
import type { Context } from "../context.js";
import { namesDatabase, withStore } from "../database.js";
import { exportTo } from "../export.js";
import { print, printJson, say, screenOf, tell } from "../screen.js";
import { printTurn, requestOf } from "../turn.js";

const LONGEST_QUESTION = 60;

export async function list(context: Context, { all = false }): Promise<void> {
  const database = all ? undefined : await chosenDatabase(context);
  const sessions = await withStore(context, (store) => store.list(database));
  if (context.json) printJson({ sessions });
  else printSessions(sessions, database);
}

export function show(context: Context, name: string): Promise<void> {
  return withSaved(context, name, async (store, key) => {
    const turns = await turnsOf(store, key);
    if (context.json) return printJson({ ...key, turns: turns.map(jsonOf) });
    for (const [index, turn] of turns.entries()) {
      say(`${index > 0 ? "\n" : ""}> ${requestOf(turn)}`, "bold");
      printTurn(context, turn, { inChat: true });
    }
  });
}

export function remove(context: Context, name: string): Promise<void> {
  return withSaved(context, name, async (store, key) => {
    if (!(await store.delete(key))) throw noSuchSession(key);
    if (context.json) printJson({ deleted: key });
    else tell(`Deleted the session "${name}" on ${key.database}.`);
  });
}

export function exportSession(context: Context, name: string, { output }: { output?: string }): Promise<void> {
  return withSaved(context, name, async (store, key) => {
    const turns = await turnsOf(store, key);
    if (output !== undefined) await exportTo(output, { turns, title: name });
    if (context.json) printJson(output === undefined ? { markdown: toMarkdown(turns, name) } : { path: output });
    else if (output === undefined) print(toMarkdown(turns, name).trimEnd());
  });
}

/** `database` is the one that they are all on, if there is one. */
export function printSessions(sessions: SessionSummary[], database: string | undefined): void {
  if (sessions.length === 0) {
    tell(`No session is saved${database ? ` on ${database}` : ""}.`);
    return;
  }
  const from = database === undefined ? 0 : 1;
  const rows = {
    columns: ["database", "session", "turns", "last used", "last question"].slice(from),
    kinds: (["text", "text", "number", "time", "text"] as const).slice(from),
    cells: sessions.map(({ database, name, turns, at, lastQuestion, problem }) =>
      [database, name, String(turns), localTime(at), problem ? "(damaged)" : clipped(lastQuestion)].slice(from),
    ),
    truncated: false,
  };
  print(renderTable(rows, screenOf()));
  for (const { problem } of sessions) if (problem) tell(problem, "yellow");
}

export function localTime(at: string | number): string {
  return new Date(at).toLocaleString("sv").slice(0, 16);
}

export function clipped(text: string): string {
  const chars = [...text.replace(/\s+/g, " ")];
  return chars.length > LONGEST_QUESTION ? `${chars.slice(0, LONGEST_QUESTION).join("")}…` : chars.join("");
}

export async function turnsOf(store: SessionStore, key: SessionKey): Promise<Turn[]> {
  const turns = await store.load(key);
  if (turns.length === 0) throw noSuchSession(key);
  return turns;
}

function noSuchSession({ database, name }: SessionKey): StorageError {
  return new StorageError("unknown_session", `There is no session "${name}"${database ? ` on ${database}` : ""}.`);
}

async function chosenDatabase({ settings }: Context): Promise<string | undefined> {
  return namesDatabase(settings) ? databaseLabel(settings) : undefined;
}

async function withSaved(
  context: Context,
  name: string,
  work: (store: SessionStore, key: SessionKey) => Promise<void>,
): Promise<void> {
  const database = await chosenDatabase(context);
  await withStore(context, async (store) => {
    const [found, ...others] = (await store.list(database)).filter((session) => session.name === name);
    if (others.length > 0) {
      const message = `Several databases have a session "${name}". Name one with --db-url, --connection or --demo.`;
      throw new UsageError("ambiguous_session", message);
    }
    // A session with no readable turn is listed under a guess at its name, and only the true one finds it.
    await work(store, { database: database ?? found?.database ?? "", name });
  });
}

function jsonOf(turn: Turn): object {
  return { at: turn.at, kind: turn.kind, question: turn.question, ...answerOf(turn) };
}
