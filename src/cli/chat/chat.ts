import type { Emit } from "../../agent/events.js";
import * as app from "../../app/ask.js";
import { connectedTo, databaseLabel } from "../../app/database.js";
import { readSchemaAhead } from "../../app/read-ahead.js";
import { StorageError, UsageError } from "../../errors.js";
import { type Context, contextOf, type Invocation, modelOptions, queryOptions, withModel } from "../context.js";
import { namesDatabase, withDatabase, withStore } from "../database.js";
import { causeOf, Interrupted, reportFailure } from "../failure.js";
import { progress } from "../progress.js";
import { clearStatus, isLive, tell } from "../screen.js";
import { printTurn } from "../turn.js";
import { COMMANDS, learnTables, runCommand, tellAttached } from "./commands.js";
import { complete } from "./complete.js";
import { pipedInput, typedInput } from "./lines.js";
import { Chat } from "./session.js";
import { AnswerStream } from "./stream.js";

const LEAVE = /^(\/?(exit|quit)|\\q);?$/i;

export async function chat(invocation: Invocation): Promise<number> {
  if (invocation.json) {
    throw new UsageError("wrong_usage", "A chat has no JSON form. Use pgtalk ask --json --session NAME for each turn.");
  }
  const atTerminal = process.stdin.isTTY === true && isLive(process.stdout);
  const given = await contextOf(invocation);
  const first = atTerminal && !namesDatabase(given.settings);
  const context = first ? await (await import("../wizard.js")).firstStart(invocation) : given;
  return withDatabase(context, (database) =>
    withStore(context, async (store) => {
      const chat = new Chat(database, await databaseLabel(context.settings), store);
      tell(`pgtalk on ${connectedTo(database)}`, "bold");
      await openFirst(chat, context.settings.session);
      tellAttached((await chat.session.attachedGateway(queryOptions(context))).attached);
      await learnTables(chat, context);
      const afresh = chat.session.turns.length > 0 ? " /new starts afresh." : "";
      if (atTerminal) tell(`Ask a question, or try /help.${afresh} Ctrl-D leaves.`);
      const left = new AbortController();
      if (atTerminal)
        void readWhileWaiting(chat, { ...context, signal: AbortSignal.any([context.signal, left.signal]) });
      return takeTurns(chat, context, atTerminal).finally(() => left.abort());
    }),
  );
}

async function readWhileWaiting({ session }: Chat, context: Context): Promise<void> {
  if (!context.settings.modelRefusal) await readSchemaAhead(session, modelOptions(context));
}

/** The session that was named, else the last on this database, else a new one. */
async function openFirst(chat: Chat, named: string | undefined): Promise<void> {
  try {
    const [last] = named === undefined ? await chat.sessions() : [];
    if (last?.problem) tell(last.problem, "yellow");
    await chat.open(last && !last.problem ? last.name : named);
  } catch (error) {
    if (named !== undefined || !(error instanceof StorageError)) throw error;
    tell(error.message, "yellow");
    await chat.open();
  }
}

/** A failure ends its turn, and not the chat. A script that pipes its lines in learns of one from the exit status. */
async function takeTurns(chat: Chat, context: Context, atTerminal: boolean): Promise<number> {
  let turn: AbortController | undefined;
  const interrupt = (): void => (turn ? turn.abort(new Interrupted()) : tell("Ctrl-D or exit leaves."));
  const completer = (line: string) =>
    complete(line, { commands: Object.keys(COMMANDS), sessions: chat.names, tables: chat.tables });
  const { lines, confirm } = atTerminal ? typedInput(context.signal, completer, interrupt) : pipedInput(context.signal);

  let failed = false;
  for await (const typed of lines) {
    const line = typed.trim();
    if (LEAVE.test(line)) break;
    turn = new AbortController();
    const signal = AbortSignal.any([context.signal, turn.signal]);
    const own = { ...context, signal, confirm, onEvent: progress(context.settings.showToolCalls) };
    try {
      const status = await (line.startsWith("/") ? runCommand(chat, line, own) : ask(chat, line, own, atTerminal));
      failed ||= typeof status === "number" && status !== 0;
    } catch (error) {
      context.signal.throwIfAborted();
      reportFailure(causeOf(error, signal), false);
      failed = true;
    } finally {
      turn = undefined;
      clearStatus();
    }
  }
  context.signal.throwIfAborted();
  return failed && !atTerminal ? 1 : 0;
}

async function ask({ session }: Chat, question: string, context: Context, streaming: boolean): Promise<void> {
  const stream = new AnswerStream();
  const onEvent: Emit = (event) => {
    if (streaming && event.type === "text") return stream.add(event.text);
    stream.retract();
    context.onEvent(event);
  };
  try {
    const turn = await withModel({ ...context, onEvent }, (options) => app.ask(session, question, options));
    const streamed = stream.keep(turn.answer);
    stream.retract();
    printTurn(context, turn, { streamed, inChat: true });
  } finally {
    stream.retract();
  }
}
