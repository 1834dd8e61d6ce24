import { Duplex } from "node:stream";
import type { Engine } from "./engine.js";

// The first bytes of the messages that a client expects an answer to: startup, Query, Sync and Flush.
const AWAITED = Buffer.from("\0QSH");

/** What pg takes for a socket: it carries the wire protocol to the engine and back. */
export class Wire extends Duplex {
  readonly #engine: Engine;
  #batch: Buffer[] = [];
  /** Whether the engine owes the client an answer. */
  #running = false;

  constructor(engine: Engine) {
    super();
    this.#engine = engine;
  }

  /** pg writes one whole message at a time. They cross to the thread together. */
  override _write(message: Buffer, _encoding: string, done: (error?: Error) => void): void {
    this.#batch.push(message);
    if (!AWAITED.includes(message.readUInt8(0))) {
      done();
      return;
    }
    this.#running = true;
    this.#engine
      .run(Buffer.concat(this.#batch.splice(0)), (bytes) => this.push(bytes))
      .then(() => {
        this.#running = false;
        done();
      }, done);
  }

  override _read(): void {}

  override _final(done: () => void): void {
    this.push(null);
    done();
  }

  /** As a server does when its client goes: stop the statement, and roll back. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const engine = this.#engine;
    engine.hold(true);
    const cleared = this.#running ? engine.kill() : engine.run("reset").catch(() => engine.kill());
    void cleared.then(() => {
      engine.hold(false);
      done(error);
    });
  }

  ref(): this {
    if (!this.destroyed) this.#engine.hold(true);
    return this;
  }

  unref(): this {
    if (!this.destroyed) this.#engine.hold(false);
    return this;
  }

  setNoDelay(): this {
    return this;
  }
}
