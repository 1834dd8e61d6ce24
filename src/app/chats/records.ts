import { randomUUID } from "node:crypto";
import { StorageError } from "../../errors.js";
import { resolveScope, tenantOf } from "../../gateway/scope.js";
import type { DocumentKey, Documents } from "../../store/documents.js";
import type { Turn } from "../../store/turn.js";
import type { Caller } from "../caller.js";

/** What is kept of a chat beside its turns. It is small, since a list reads that of every chat. */
export interface ChatRecord {
  /** A chat that is deleted and begun again under its name has another, so nothing of the old one shows. */
  id: string;
  /** Empty until its first question, or until it is renamed. */
  title: string;
  /** How many there are. They are numbered from 1. */
  turns: number;
  at: string;
  lastQuestion: string;
  sheets: SheetRecord[];
  /** The last question that was asked detached. */
  asked?: Asked | undefined;
}

export interface Asked {
  id: string;
  question: string;
  at: string;
  /** The number of the turn that answers it. */
  turn?: number;
  error?: { name: string; code: string; message: string };
}

/** An uploaded file, and how it was read. */
export interface SheetRecord {
  id: string;
  bytes: number;
  file: string;
  table: string;
  rows: number;
  columns: { name: string; type: string }[];
  notices: string[];
}

const LONGEST_TITLE = 80;
/** Of a chat's questions and answers, this many of the latest characters are searched. */
const SEARCHED = 500_000;
const AT_ONCE = 8;

/**
 * One person's chats on one database, under one role and settings. They are documents and not the store's sessions,
 * which every role that shares a store with the CLI may read.
 */
export class ChatRecords {
  readonly documents: Documents;
  readonly scope: string;

  constructor({ id, workspace, options, tenant = "" }: Caller) {
    this.documents = workspace.store.documents;
    this.scope = JSON.stringify([workspace.label, id, tenantOf(resolveScope(options)) + tenant]);
  }

  key(kind: "chat" | "chat-text" | "chat-turn" | "chat-sheet" | "chat-answer", name: string): DocumentKey {
    return { kind, scope: this.scope, name };
  }

  get(name: string): Promise<ChatRecord | undefined> {
    return this.documents.get(this.key("chat", name));
  }

  async list(): Promise<(ChatRecord & { name: string })[]> {
    const chats = await this.documents.list<ChatRecord>(this.key("chat", ""));
    return chats.map(({ name, value }) => ({ ...value, name })).sort((a, b) => b.at.localeCompare(a.at));
  }

  /** Changes a chat, and begins it if there is none. */
  upsert(name: string, change: (chat: ChatRecord) => Partial<ChatRecord>): Promise<ChatRecord> {
    return this.documents.update<ChatRecord, ChatRecord>(this.key("chat", name), (old) => {
      const at = new Date().toISOString();
      const chat = old ?? { id: randomUUID(), title: "", turns: 0, at, lastQuestion: "", sheets: [] };
      return { ...chat, at, ...change(chat) };
    });
  }

  update(name: string, change: (chat: ChatRecord) => Partial<ChatRecord>): Promise<ChatRecord> {
    return this.documents.update<ChatRecord, ChatRecord>(this.key("chat", name), (old) => {
      if (!old) throw unknownChat();
      return { ...old, ...change(old) };
    });
  }

  /** `chatId` is that of the chat when the turn began, if there was one. `askedId` names the question that it answers. */
  async append(name: string, turn: Turn, { chatId, askedId }: { chatId?: string; askedId?: string }): Promise<void> {
    const { id, turns } = await this.upsert(name, (chat) => {
      if (chatId !== undefined && chat.id !== chatId) throw unknownChat();
      const { asked } = chat;
      const answered = asked && asked.id === askedId ? { ...asked, turn: chat.turns + 1 } : asked;
      return { ...headedBy(chat, turn.question), turns: chat.turns + 1, asked: asked?.error ? undefined : answered };
    });
    const words = `\n${turn.question}\n${turn.answer}`;
    await Promise.all([
      this.documents.put(this.key("chat-turn", `${id}/${turns}`), turn),
      this.documents.update<string>(this.key("chat-text", id), (old = "") => (old + words).slice(-SEARCHED)),
    ]);
  }

  /** Undefined if its process died between taking the number and saving the turn. */
  turn({ id }: ChatRecord, number: number): Promise<Turn | undefined> {
    return this.documents.get(this.key("chat-turn", `${id}/${number}`));
  }

  /** Up to `most` turns by their numbers, oldest first, ending with `last`. */
  async turns(chat: ChatRecord, most: number, last = chat.turns): Promise<Map<number, Turn>> {
    const turns = new Map<number, Turn>();
    for (const numbers of batches(Math.max(1, last - most + 1), last)) {
      const read = await Promise.all(numbers.map(async (number) => [number, await this.turn(chat, number)] as const));
      for (const [number, turn] of read) if (turn) turns.set(number, turn);
    }
    return turns;
  }

  /** The questions and answers of each chat, by its id. */
  async texts(): Promise<Map<string, string>> {
    const texts = await this.documents.list<string>(this.key("chat-text", ""));
    return new Map(texts.map(({ name, value }) => [name, value]));
  }

  /** The record goes last, so that a deletion that is cut short can be repeated. */
  async delete(name: string, { id, turns, sheets }: ChatRecord): Promise<void> {
    for (const numbers of batches(1, turns)) {
      await Promise.all(numbers.map((number) => this.documents.delete(this.key("chat-turn", `${id}/${number}`))));
    }
    for (const sheet of sheets) await this.documents.delete(this.key("chat-sheet", sheet.id));
    await this.documents.delete(this.key("chat-text", id));
    await this.documents.delete(this.key("chat", name));
  }
}

/** What a new question changes in a chat's line of the list. */
export function headedBy({ title }: ChatRecord, question: string): Pick<ChatRecord, "title" | "lastQuestion"> {
  const characters = [...question.trim().replace(/\s+/g, " ")];
  const line = characters.slice(0, LONGEST_TITLE).join("") + (characters.length > LONGEST_TITLE ? "…" : "");
  return { title: title || line, lastQuestion: line };
}

export function unknownChat(): StorageError {
  return new StorageError("unknown_session", "You have no such chat. It may have been deleted.");
}

function* batches(first: number, last: number): Generator<number[]> {
  for (let from = first; from <= last; from += AT_ONCE) {
    yield Array.from({ length: Math.min(AT_ONCE, last - from + 1) }, (_, at) => from + at);
  }
}
