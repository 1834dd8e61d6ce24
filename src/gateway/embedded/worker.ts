// The thread in which PGlite runs. A statement blocks it, so the only way to stop one is to end the thread.
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";

export interface Setup {
  dataDir: string;
  /** What to fill the database with, if it has yet to be made. */
  sql: string | undefined;
  timeZone: string;
  /** One counter: how many pieces of output the other thread has yet to take. */
  unread: Int32Array;
}

/** Whole protocol messages to run; or to forget the last client; or to shut down. */
export type Request = Uint8Array | "reset" | "stop";
/** A piece of output; or that the start, or a request, is over. */
export type Reply = Uint8Array | "done";

const PIECE_BYTES = 64 * 1024;
const MAX_UNREAD = 64;

const { dataDir, sql, timeZone, unread } = workerData as Setup;
const port = parentPort as MessagePort;

function start(folder: string): Promise<PGlite> {
  return PGlite.create({
    dataDir: `file://${folder}`,
    startParams: [...PGlite.defaultStartParams, "-c", `timezone=${timeZone}`],
  });
}

/** Builds beside the data folder and renames, so that a start that is killed leaves no half-made database. */
async function create(script: string): Promise<void> {
  const draft = `${dataDir}.draft`;
  await rm(draft, { recursive: true, force: true });
  const made = await start(draft);
  await made.exec(script);
  await made.close();
  await rename(draft, dataDir);
}

/** Waits for the reader as a socket would, so that a huge result never piles up between the threads. */
function send(bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    Atomics.wait(unread, 0, MAX_UNREAD);
    Atomics.add(unread, 0, 1);
    const piece = bytes.slice(at, at + PIECE_BYTES);
    port.postMessage(piece, [piece.buffer]);
  }
}

async function tidyUp(recovered: PGlite): Promise<void> {
  // A stopped sort may have left gigabytes here, and only a postmaster would clear them.
  await rm(join(dataDir, "base", "pgsql_tmp"), { recursive: true, force: true });
  // Recovery forgets the last transactions that did not commit. If their ids were given out again, pg_xact_status
  // would say that a lost edit had committed, so use them up.
  await recovered.exec("DO 'BEGIN FOR i IN 1..1000 LOOP PERFORM pg_current_xact_id(); ROLLBACK; END LOOP; END'");
  await recovered.exec("CHECKPOINT");
}

if (sql !== undefined) await create(sql);
const wasKilled = existsSync(join(dataDir, "postmaster.pid"));
const database = await start(dataDir);
if (wasKilled) await tidyUp(database);

port.on("message", async (request: Request) => {
  if (request === "stop") {
    await database.close();
  } else if (request === "reset") {
    await database.exec("ROLLBACK");
    await database.exec("DISCARD ALL");
  } else {
    await database.execProtocolRawStream(request, { onRawData: send });
  }
  port.postMessage("done");
});
port.postMessage("done");
