import { randomBytes } from "node:crypto";
import { rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, StorageError } from "../errors.js";
import { namesIn, readText, writePrivate } from "../files/files.js";
import { decode, digest, encode, newestFirst, summarise, type TurnRecord } from "./record.js";
import type { SessionKey, SessionStore, SessionSummary } from "./store.js";

const TURN_FILE = /^\d{6}-[0-9a-f]{8}\.json$/;

/**
 * A folder for each session, and a file for each turn. No file is ever rewritten, so a save needs no lock,
 * costs the same however long the chat is, and cannot harm an earlier turn.
 */
export function fileSessions(root: string): SessionStore {
  const folderOf = ({ database, name }: SessionKey): string => join(root, safeName(database), safeName(name));
  const guarded = <T>(work: () => Promise<T>): Promise<T> =>
    work().catch((cause: unknown) => {
      if (cause instanceof StorageError) throw cause;
      throw new StorageError("store_failed", `The sessions in ${root} cannot be used: ${messageOf(cause)}.`, { cause });
    });

  return {
    load: (key) =>
      guarded(async () => {
        const turns = [];
        for (const path of await turnFiles(folderOf(key))) turns.push((await readRecord(path)).turn);
        return turns;
      }),

    append: (key, turn) =>
      guarded(async () => {
        const last = (await turnFiles(folderOf(key))).at(-1);
        const number = String(last ? Number.parseInt(basename(last), 10) + 1 : 1).padStart(6, "0");
        // Two chats may take the same number; the random part keeps both turns.
        const file = `${number}-${randomBytes(4).toString("hex")}.json`;
        await writePrivate(join(folderOf(key), file), `${encode(key, turn, 2)}\n`);
      }),

    list: (database) =>
      guarded(async () => {
        const sessions = [];
        for (const parent of database === undefined ? await namesIn(root) : [safeName(database)]) {
          for (const child of await namesIn(join(root, parent))) {
            const key = { database: database ?? readablePart(parent), name: readablePart(child) };
            sessions.push(...(await summaryOf(join(root, parent, child), key)));
          }
        }
        return newestFirst(sessions);
      }),

    delete: (key) =>
      guarded(async () => {
        const existed = (await turnFiles(folderOf(key))).length > 0;
        await rm(folderOf(key), { recursive: true, force: true });
        return existed;
      }),

    close: async () => {},
  };
}

/** `guess` is the key as far as the folders' names tell it, for a session whose files cannot be read. */
async function summaryOf(folder: string, guess: SessionKey): Promise<SessionSummary[]> {
  const files = await turnFiles(folder);
  const [first, last] = [files[0], files.at(-1)];
  if (!first || !last) return [];
  const known = { ...guess, turns: files.length, at: (await stat(last)).mtime.toISOString() };
  const summary = await summarise(known, () => readRecord(last));
  const { database, name } = summary.problem ? await readRecord(first).catch(() => guess) : summary;
  return [{ ...summary, database, name }];
}

async function readRecord(path: string): Promise<TurnRecord> {
  return decode((await readText(path)) ?? "", path);
}

async function turnFiles(folder: string): Promise<string[]> {
  const names = (await namesIn(folder)).filter((name) => TURN_FILE.test(name));
  return names.sort().map((name) => join(folder, name));
}

/** The readable part is for people; the digest alone tells names apart. */
function safeName(name: string): string {
  return `${name.replace(/[^\w-]+/g, "_").slice(0, 60)}-${digest(name)}`;
}

function readablePart(safe: string): string {
  return safe.replace(/-[0-9a-f]+$/, "");
}
