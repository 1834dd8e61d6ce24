import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Reply, Request, Setup } from "./worker.js";

// A thread can load only JavaScript. package.json names the built file, so that src/ and a bundle both find it.
const WORKER = createRequire(import.meta.url).resolve("#pglite-worker");

// Room enough for PostgreSQL's own check on recursion to fire first. PGlite hangs if the thread's stack overflows.
const STACK_MB = 256;

interface Job {
  onOutput?: ((bytes: Uint8Array) => void) | undefined;
  resolve(): void;
  reject(error: unknown): void;
}

/** PGlite in a thread of its own, which takes one request at a time. */
export class Engine {
  readonly ready: Promise<void>;
  readonly #worker: Worker;
  #job: Job | undefined;
  #ended = false;

  constructor(setup: Omit<Setup, "unread">) {
    const unread = new Int32Array(new SharedArrayBuffer(4));
    // The host's own flags, such as --input-type, may not suit a thread.
    this.#worker = new Worker(WORKER, {
      workerData: { ...setup, unread },
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MB },
    })
      .on("message", (reply: Reply) => {
        if (reply === "done") return this.#takeJob()?.resolve();
        this.#job?.onOutput?.(reply);
        Atomics.sub(unread, 0, 1);
        Atomics.notify(unread, 0);
      })
      .on("error", (error) => this.#end(error))
      .on("exit", () => this.#end(new Error("the embedded database stopped")));
    this.ready = this.#newJob();
  }

  get busy(): boolean {
    return this.#job !== undefined;
  }

  get ended(): boolean {
    return this.#ended;
  }

  async run(request: Request, onOutput?: (bytes: Uint8Array) => void): Promise<void> {
    if (this.#ended) throw new Error("the embedded database stopped");
    this.#worker.postMessage(request);
    return this.#newJob(onOutput);
  }

  /** Whether the thread keeps the process alive. */
  hold(held: boolean): void {
    if (held) this.#worker.ref();
    else if (!this.#ended) this.#worker.unref();
  }

  /** Ends the thread, whatever it is doing. The next start recovers what was committed. */
  async kill(): Promise<void> {
    this.#ended = true;
    await this.#worker.terminate();
  }

  /** Shuts down cleanly if it can, which spares the next start a recovery. */
  async stop(): Promise<void> {
    this.hold(true);
    if (!this.busy) await this.run("stop").catch(() => {});
    await this.kill();
  }

  #newJob(onOutput?: Job["onOutput"]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#job = { onOutput, resolve, reject };
    });
  }

  #takeJob(): Job | undefined {
    const job = this.#job;
    this.#job = undefined;
    return job;
  }

  #end(error: unknown): void {
    this.#ended = true;
    this.#takeJob()?.reject(error);
  }
}
