import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, SqlExecutionError } from "../errors.js";
import { Batch } from "./batch.js";
import type { Link } from "./connection/endpoint.js";
import type { Command, Outcome } from "./driver.js";
import { statementFailure, timedOut, tooLarge } from "./failure.js";
import type { Bounds } from "./limits.js";

/** How long past its timeout a statement may stay silent before we stop it ourselves. PGlite has no timeouts. */
const GRACE_MS = 1000;

/** One connection, which obeys a signal, a deadline and a limit on bytes whatever the server does. */
export class Wire {
  /** False once it must not be used again. */
  sound = true;
  /** How many commands the server has answered. */
  answered = 0;
  readonly openedAt = performance.now();
  readonly #link: Link;
  readonly #socket: Socket;

  constructor(link: Link) {
    this.#link = link;
    this.#socket = link.client.connection.stream as Socket;
    link.client.on("error", () => this.destroy());
  }

  /** With `partial`, too many bytes end the batch with the rows that did arrive, instead of an error. */
  async send(commands: Command[], { signal, timeoutMs, maxBytes }: Bounds, partial = false): Promise<Outcome[]> {
    signal?.throwIfAborted();
    let stop!: (why: "aborted" | "late" | "large") => void;
    const stopped = new Promise<Parameters<typeof stop>[0]>((resolve) => {
      stop = resolve;
    });
    const deadline = setTimeout(() => stop("late"), timeoutMs + GRACE_MS);
    const abort = (): void => stop("aborted");
    // pg buffers a whole row before it shows any of it, and one huge cell would end the process. So count bytes here.
    let bytes = 0;
    const count = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (bytes <= maxBytes + 4096) return;
      this.#socket.pause();
      stop("large");
    };
    const batch = new Batch(commands, () => {
      this.answered++;
      deadline.refresh();
    });
    signal?.addEventListener("abort", abort);
    this.#socket.prependListener("data", count);
    try {
      const sent = performance.now();
      this.#link.client.query(batch);
      const ended = batch.settled.catch((error) => this.#fail(error, timeoutMs, performance.now() - sent));
      const why = await Promise.race([stopped, ended]);
      if (!why) return batch.outcomes;
      const arrived = [...batch.outcomes, { ...batch.current, truncated: true }];
      await this.#interrupt(batch, why === "large" ? 1 : 3);
      if (why === "aborted") throw signal?.reason;
      if (why === "late") throw timedOut(timeoutMs);
      if (!partial) throw tooLarge(maxBytes);
      return arrived;
    } finally {
      clearTimeout(deadline);
      signal?.removeEventListener("abort", abort);
      this.#socket.off("data", count);
    }
  }

  async script(sql: string): Promise<void> {
    try {
      await this.#link.client.query(sql);
    } catch (cause) {
      throw statementFailure(cause);
    } finally {
      // A script may have changed the session's settings, as pg_dump's do.
      await this.#link.client.query("ROLLBACK; RESET ALL").catch(() => this.destroy());
    }
  }

  /** Whether this connection keeps the process alive. */
  hold(held: boolean): void {
    if (held) this.#socket.ref();
    else this.#socket.unref();
  }

  async end(): Promise<void> {
    if (!this.sound) return;
    this.sound = false;
    this.hold(true);
    await Promise.race([this.#link.client.end(), sleep(GRACE_MS, undefined, { ref: false })]);
    this.destroy();
  }

  destroy(): void {
    this.sound = false;
    this.#socket.destroy();
  }

  #fail(error: unknown, timeoutMs: number, ranMs: number): never {
    if (error instanceof ConnectionError) this.destroy();
    // A timeout and someone else's cancel share a SQLSTATE, and their messages are translated.
    throw error instanceof SqlExecutionError && error.sqlstate === "57014" && ranMs >= timeoutMs
      ? timedOut(timeoutMs)
      : error;
  }

  /**
   * The server ignores a cancel that arrives before the statement starts, so it is sent until the batch ends. The
   * connection is then dropped, since a late cancel could hit whatever ran next on it.
   */
  async #interrupt(batch: Batch, tries: number): Promise<void> {
    const ended = batch.settled.then(
      () => true,
      () => true,
    );
    for (let left = tries - 1; left >= 0; left--) {
      await this.#link.cancel();
      if (left === 0 || (await Promise.race([ended, sleep(200, false)]))) break;
    }
    this.destroy();
  }
}
