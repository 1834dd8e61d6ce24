import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { AttachedTable, Attachment } from "../../attachments/attachment.js";
import { UsageError } from "../../errors.js";
import { AttachedFiles } from "../../gateway/attach.js";
import type { Caller } from "../caller.js";
import { ChatRecords, type SheetRecord } from "./records.js";

const MB = 2 ** 20;
export const SHEET_LIMITS = { bytes: 10 * MB, perChat: 5, bytesPerPerson: 200 * MB };

/** A chat's files, with the tables that were read from them. */
interface Sheets {
  attachments: Attachment[];
  files: AttachedFiles;
}

/** Reading a large sheet takes seconds, so it is not done for each question. Its table is many times the file's size. */
const recent = new LRUCache<string, Sheets>({ max: 200, maxSize: 30 * MB, ttl: 10 * 60_000, ttlAutopurge: true });

export async function loadSheets(records: ChatRecords, sheets: Pick<SheetRecord, "id" | "file" | "bytes">[]) {
  if (sheets.length === 0) return undefined;
  const key = String(sheets.map(({ id }) => id));
  const known = recent.get(key);
  if (known) return known;
  const attachments: Attachment[] = [];
  for (const { id, file } of sheets) {
    const content = await records.documents.get<string>(records.key("chat-sheet", id));
    if (content !== undefined) attachments.push({ name: file, content: Buffer.from(content, "base64") });
  }
  const loaded: Sheets = { attachments, files: new AttachedFiles() };
  recent.set(key, loaded, { size: sheets.reduce((sum, { bytes }) => sum + bytes, 1) });
  return loaded;
}

/** Adds a file to a chat, in place of any of that name. One that cannot be read is refused, and nothing is kept. */
export async function attachSheet(caller: Caller, name: string, file: string, content: Buffer): Promise<SheetRecord> {
  const records = new ChatRecords(caller);
  const chats = await records.list();
  const all = chats.flatMap(({ sheets }) => sheets);
  const own = chats.find((chat) => chat.name === name)?.sheets ?? [];
  const replaced = own.find((sheet) => sheet.file === file);
  const held = all.reduce((sum, { bytes }) => sum + bytes, content.length - (replaced?.bytes ?? 0));
  if (held > SHEET_LIMITS.bytesPerPerson) {
    throw tooMuch(file, `your chats may hold ${SHEET_LIMITS.bytesPerPerson / MB} MB of files in all`);
  }
  const others = await loadSheets(records, roomFor(file, own));
  const sheet = await readSheet(caller, others?.attachments ?? [], file, content);

  const key = (id: string) => records.key("chat-sheet", id);
  await records.documents.put(key(sheet.id), content.toString("base64"));
  let dropped: SheetRecord | undefined = sheet;
  try {
    let old: SheetRecord | undefined;
    await records.upsert(name, ({ sheets }) => {
      old = sheets.find((each) => each.file === file);
      return { sheets: [...roomFor(file, sheets), sheet] };
    });
    dropped = old;
  } finally {
    if (dropped) await records.documents.delete(key(dropped.id));
  }
  return sheet;
}

export async function detachSheet(caller: Caller, name: string, file: string): Promise<void> {
  const records = new ChatRecords(caller);
  let id = "";
  await records.update(name, ({ sheets }) => {
    const sheet = sheets.find((each) => each.file === file);
    if (!sheet) throw new UsageError("unknown_attachment", `This chat has no file ${file}.`);
    id = sheet.id;
    return { sheets: sheets.filter((each) => each !== sheet) };
  });
  await records.documents.delete(records.key("chat-sheet", id));
}

/** Beside the `others`, since they may have taken its table's name. */
async function readSheet(caller: Caller, others: Attachment[], file: string, content: Buffer): Promise<SheetRecord> {
  const notices: string[] = [];
  const session = await caller.open({ attachments: others });
  await session.attachedGateway();
  const { attached } = await session.attachedGateway({
    attachments: [...others, { name: file, content }],
    onEvent: (event) => event.type === "notice" && notices.push(event.text),
  });
  const table = attached.at(-1) as AttachedTable;
  const columns = table.columns.map(({ name, type }) => ({ name, type }));
  const rows = table.rowNumbers.length;
  return { id: randomUUID(), bytes: content.length, file, table: table.name, rows, columns, notices };
}

/** The sheets that stay when `file` is added. */
function roomFor(file: string, sheets: SheetRecord[]): SheetRecord[] {
  const others = sheets.filter((sheet) => sheet.file !== file);
  if (others.length >= SHEET_LIMITS.perChat) throw tooMuch(file, `a chat may have ${SHEET_LIMITS.perChat} files`);
  return others;
}

function tooMuch(file: string, limit: string): UsageError {
  return new UsageError("attachment_too_large", `${file} cannot be attached: ${limit}. Remove one first.`);
}
