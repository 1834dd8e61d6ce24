import { open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { lock } from "proper-lockfile";
import { makePrivateFolder, namesIn, readText, writePrivate } from "../files/files.js";
import {
  type DocumentGroup,
  type Documents,
  type DocumentText,
  documentsOn,
  type LockedDocument,
} from "./documents.js";
import { digest } from "./record.js";

/** A killed holder's lock lapses after `stale`, well within the retries. */
const LOCKING = {
  realpath: false,
  stale: 10_000,
  retries: { retries: 300, minTimeout: 5, maxTimeout: 50, randomize: true },
  onCompromised: () => {},
};
const HEAD_BYTES = 80;

/** The last in line for each file, so that writers in one process need not poll for its lock. */
const queues = new Map<string, Promise<unknown>>();

/** A file for each document: `KIND/SCOPE/NAME.json`, with digests for the scope and the name. */
export function fileDocuments(root: string): Documents {
  const folderOf = ({ kind, scope }: DocumentGroup): string => join(root, encodeURIComponent(kind), digest(scope));
  const pathOf = (key: DocumentGroup & { name: string }): string => join(folderOf(key), `${digest(key.name)}.json`);

  return documentsOn({
    shared: false,
    place: root,
    read: (key) => read(pathOf(key)),
    locked: (key, work) => alone(pathOf(key), () => work(documentAt(pathOf(key)))),

    async readAll(group) {
      const documents: DocumentText[] = [];
      for (const path of await filesIn(folderOf(group))) {
        const document = await read(path);
        if (document) documents.push(document);
      }
      return documents;
    },

    async sweep() {
      for (const kind of await namesIn(root)) {
        for (const scope of await namesIn(join(root, kind))) {
          for (const path of await filesIn(join(root, kind, scope))) {
            if ((await isLive(path)) !== false) continue;
            // It may have been written again meanwhile.
            await alone(path, async () => (await isLive(path)) || rm(path, { force: true }));
          }
        }
      }
    },
  });
}

function documentAt(path: string): LockedDocument {
  return {
    read: () => read(path),
    write: (text) => writePrivate(path, text),
    async remove() {
      const existed = await isLive(path);
      await rm(path, { force: true });
      return existed === true;
    },
  };
}

async function read(path: string): Promise<DocumentText | undefined> {
  const text = await readText(path);
  return text === undefined || hasExpired(text.slice(0, HEAD_BYTES)) ? undefined : { text, place: path };
}

/** Undefined if there is no such file. */
async function isLive(path: string): Promise<boolean | undefined> {
  const file = await open(path).catch((error) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
  const head = await file?.read(Buffer.alloc(HEAD_BYTES)).finally(() => file.close());
  return head && !hasExpired(head.buffer.toString());
}

function hasExpired(head: string): boolean {
  return Date.parse(/^\{"version":\d+,"expiresAt":"([^"]+)"/.exec(head)?.[1] ?? "") <= Date.now();
}

async function filesIn(folder: string): Promise<string[]> {
  return (await namesIn(folder)).filter((name) => name.endsWith(".json")).map((name) => join(folder, name));
}

function alone<T>(path: string, work: () => Promise<T>): Promise<T> {
  const run = async (): Promise<T> => {
    await makePrivateFolder(dirname(path));
    const release = await lock(path, LOCKING);
    return work().finally(() => release().catch(() => {}));
  };
  const turn: Promise<T> = (queues.get(path) ?? Promise.resolve()).then(run, run).finally(() => {
    if (queues.get(path) === turn) queues.delete(path);
  });
  queues.set(path, turn);
  return turn;
}
