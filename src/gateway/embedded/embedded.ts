import { addAbortListener } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { ConnectionError, messageOf } from "../../errors.js";
import { makePrivateFolder } from "../../files/files.js";
import { StreamClient } from "../connection/client.js";
import type { Endpoint, Link } from "../connection/endpoint.js";
import { Engine } from "./engine.js";
import { Wire } from "./wire.js";

interface EmbeddedOptions {
  /** What a new database is filled with. A function is called only if the database is new. */
  sql: string | (() => string | Promise<string>);
  /** Where the database is kept, which nothing else may have open. By default, a folder that `close` removes. */
  dataDir?: string | undefined;
  label: string;
}

/** PostgreSQL inside this process. It starts at the first `open`, and again after a statement was stopped. */
export function embeddedEndpoint(options: EmbeddedOptions): Endpoint {
  return new Embedded(options);
}

class Embedded implements Endpoint {
  readonly label: string;
  readonly capacity = 1;
  readonly #options: EmbeddedOptions;
  #temporary: string | undefined;
  #engine: Engine | undefined;
  #wire: Wire | undefined;
  #opening: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(options: EmbeddedOptions) {
    this.label = options.label;
    this.#options = options;
  }

  open(signal?: AbortSignal): Promise<Link> {
    const link = this.#opening.then(() => this.#open(signal));
    this.#opening = link.catch(() => {});
    return link;
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#wire) await hangUp(this.#wire);
    await this.#engine?.stop();
    await this.#opening;
    this.#removeTemporary();
  }

  async #open(signal: AbortSignal | undefined): Promise<Link> {
    signal?.throwIfAborted();
    this.#checkOpen();
    // There is one session, so a new link takes it over from the last.
    if (this.#wire) await hangUp(this.#wire);
    const listener = signal && addAbortListener(signal, () => void this.#engine?.kill());
    try {
      const engine = this.#engine?.ended === false ? this.#engine : await this.#start(signal);
      const wire = new Wire(engine).ref();
      this.#wire = wire;
      const client = new StreamClient(wire, { user: "postgres" });
      await client.connect();
      return { client, cancel: () => hangUp(wire) };
    } catch (cause) {
      await this.#engine?.kill();
      signal?.throwIfAborted();
      this.#checkOpen();
      const advice = this.#options.dataDir ? ` To start afresh, delete ${this.#options.dataDir}.` : "";
      const message = `The embedded database "${this.label}" did not start: ${messageOf(cause)}.${advice}`;
      throw new ConnectionError("embedded_failed", message, { cause });
    } finally {
      listener?.[Symbol.dispose]();
    }
  }

  async #start(signal: AbortSignal | undefined): Promise<Engine> {
    const { sql: source, dataDir: kept } = this.#options;
    const dataDir = kept ? resolve(kept) : join(this.#makeTemporary(), "data");
    await makePrivateFolder(dirname(dataDir));
    const isNew = !existsSync(join(dataDir, "PG_VERSION"));
    const sql = !isNew ? undefined : typeof source === "string" ? source : await source();
    signal?.throwIfAborted();
    this.#checkOpen();
    this.#engine = new Engine({ dataDir, sql, timeZone: localTimeZone() });
    await this.#engine.ready;
    return this.#engine;
  }

  #checkOpen(): void {
    if (this.#closed) throw new ConnectionError("database_closed", "The embedded database has been closed.");
  }

  #makeTemporary(): string {
    if (!this.#temporary) {
      this.#temporary = mkdtempSync(join(tmpdir(), "pgtalk-embedded-"));
      process.once("exit", this.#removeTemporary);
    }
    return this.#temporary;
  }

  readonly #removeTemporary = (): void => {
    process.off("exit", this.#removeTemporary);
    if (this.#temporary) rmSync(this.#temporary, { recursive: true, force: true });
  };
}

async function hangUp(wire: Wire): Promise<void> {
  if (!wire.closed) await new Promise((closed) => wire.destroy().once("close", closed));
}

/** By name where it has one. Else by its offset, which POSIX and `getTimezoneOffset` both count westward. */
function localTimeZone(): string {
  const name: string | undefined = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (name && /^[A-Z]/.test(name) && name !== "Etc/Unknown") return name;
  const west = new Date().getTimezoneOffset();
  return `UTC${west < 0 ? "-" : "+"}${Math.floor(Math.abs(west) / 60)}:${Math.abs(west) % 60}`;
}
