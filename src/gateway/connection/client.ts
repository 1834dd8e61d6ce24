import type { Duplex } from "node:stream";
import pg from "pg";

/** pg's client on a stream that is already connected, and deaf to the PG* variables that pg would read by itself. */
export class StreamClient extends pg.Client {
  declare readonly processID: number;
  declare readonly secretKey: number;
  readonly #startup: object;

  constructor(stream: Duplex, startup: { user?: string }, config: pg.ClientConfig = {}) {
    // pg insists on connecting the stream, and waits to hear that it has.
    const connect = (): void => process.nextTick(() => stream.emit("connect"));
    const connected = Object.assign(stream, { connect });
    super({ ...config, user: startup.user, stream: () => connected, ssl: false, sslnegotiation: "postgres" });
    this.#startup = startup;
    // Whoever runs the next statement learns of a dropped connection from that.
    this.on("error", () => {});
  }

  /** Called by pg for the fields of the startup message. */
  getStartupConf(): object {
    return this.#startup;
  }
}
