import type { AgentEvent, Emit } from "../../agent/events.js";
import { messageOf } from "../../errors.js";
import type { Turn } from "../../store/turn.js";
import type { Caller, RequestOptions } from "../caller.js";
import type { Session } from "../session.js";
import { ChatRecords } from "./records.js";
import { loadSheets } from "./sheets.js";
import { type ChatTurn, isStep } from "./steps.js";

/** A model is told of no more turns than this. */
const RECALLED_TURNS = 20;
const SAVED_ROWS = 1000;

interface Use {
  /** False for work that no model takes part in, which has no need of earlier turns. */
  recall?: boolean;
  /** False adds no turn to the chat. */
  save?: boolean | undefined;
  /** Of the detached question that its turn will answer. */
  askedId?: string;
}

/** A session on one of the caller's chats, with its turns and its sheets. With no name, nothing is loaded or saved. */
export async function openChat(
  caller: Caller,
  name: string | undefined,
  options: Omit<RequestOptions, "attachments"> = {},
  { recall = true, save = true, askedId }: Use = {},
): Promise<Session> {
  if (name === undefined) return caller.open(options);
  const records = new ChatRecords(caller);
  const chat = await records.get(name);
  const sheets = await loadSheets(records, chat?.sheets ?? []);
  const load = async (): Promise<Turn[]> =>
    chat && recall ? [...(await records.turns(chat, RECALLED_TURNS)).values()] : [];
  const steps: AgentEvent[] = [];
  const onEvent: Emit = (event) => {
    if (isStep(event)) steps.push(event);
    options.onEvent?.(event);
  };
  const append = (_: unknown, turn: Turn): Promise<void> =>
    records.append(name, stored(turn, steps.splice(0)), { chatId: chat?.id, askedId }).catch((error) => {
      // A client that takes no events would never learn of it.
      turn.warnings.push(`This turn was not saved. ${messageOf(error)}`);
    });
  const turns = save ? { load, append } : undefined;
  return caller.open({ ...options, onEvent, attachments: sheets?.attachments }, { turns, files: sheets?.files });
}

/** A grid's worth of rows would slow every later visit. The statement can be run again for them. */
function stored(turn: Turn, steps: AgentEvent[]): ChatTurn {
  const results = turn.results.map((result) =>
    result.cells.length > SAVED_ROWS
      ? { ...result, cells: result.cells.slice(0, SAVED_ROWS), truncated: true }
      : result,
  );
  return { ...turn, results, ...(steps.length > 0 && { steps }) };
}
