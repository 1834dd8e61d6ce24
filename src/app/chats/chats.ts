import { fold } from "../../schema/words.js";
import type { Caller } from "../caller.js";
import { failureOfAsked, readLease } from "./lease.js";
import { type Asked, type ChatRecord, ChatRecords, type SheetRecord, unknownChat } from "./records.js";
import type { ChatTurn } from "./steps.js";

const TURNS_A_PAGE = 100;

export interface ChatSummary {
  name: string;
  title: string;
  turns: number;
  at: string;
  lastQuestion: string;
}

interface ShownChat {
  name: string;
  title: string;
  turns: ChatTurn[];
  /** How many turns come before these. */
  earlier: number;
  sheets: SheetRecord[];
  /** A question with no answer: one that is being answered or, with an `error`, one that never will be. */
  pending: Pick<Asked, "question" | "at" | "error"> | undefined;
}

/** The caller's chats, the last used first. With `search`, those whose title, questions or answers hold each word. */
export async function listChats(caller: Caller, search = ""): Promise<ChatSummary[]> {
  const records = new ChatRecords(caller);
  const words = fold(search).split(/\s+/).filter(Boolean);
  const [chats, texts] = await Promise.all([records.list(), words.length > 0 ? records.texts() : undefined]);
  const matches = (chat: ChatRecord): boolean => {
    const text = fold([titleOf(chat), chat.asked?.question, texts?.get(chat.id)].join("\n"));
    return words.every((word) => text.includes(word));
  };
  return (texts ? chats.filter(matches) : chats).map((chat) => summaryOf(chat.name, chat));
}

/** Its latest turns, or those up to the number `through`. */
export async function readChat(caller: Caller, name: string, through = Infinity): Promise<ShownChat> {
  const records = new ChatRecords(caller);
  const first = await records.get(name);
  // An answer's lease is let go after its turn is saved, so only a record that is read after the lease shows a loss.
  const lease = first?.asked && (await readLease(records, name));
  const chat = first?.asked && !lease ? await records.get(name) : first;
  if (!chat) throw unknownChat();
  const last = Math.min(through, chat.turns);
  const turns = await records.turns(chat, TURNS_A_PAGE, last);
  const { asked } = chat;
  const isAnswered = asked?.turn !== undefined && (turns.has(asked.turn) || !!(await records.turn(chat, asked.turn)));
  const isRunning = asked && !asked.error && (asked.id === lease?.id || asked.id !== first?.asked?.id);
  const pending =
    asked && !isAnswered
      ? { question: asked.question, at: asked.at, error: isRunning ? undefined : failureOfAsked(asked) }
      : undefined;
  const earlier = Math.max(0, last - TURNS_A_PAGE);
  return { name, title: titleOf(chat), turns: [...turns.values()], earlier, sheets: chat.sheets, pending };
}

export async function renameChat(caller: Caller, name: string, title: string): Promise<ChatSummary> {
  return summaryOf(name, await new ChatRecords(caller).update(name, () => ({ title })));
}

/** With its turns and its sheets. */
export async function deleteChat(caller: Caller, name: string): Promise<void> {
  const records = new ChatRecords(caller);
  const chat = await records.get(name);
  if (!chat) throw unknownChat();
  await records.delete(name, chat);
}

function summaryOf(name: string, chat: ChatRecord): ChatSummary {
  return { name, title: titleOf(chat), turns: chat.turns, at: chat.at, lastQuestion: chat.lastQuestion };
}

function titleOf({ title, sheets }: ChatRecord): string {
  return title || sheets[0]?.file || "New chat";
}
