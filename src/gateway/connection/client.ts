import type { Duplex } from "node:stream";
import pg from "pg";

/** pg's client on a stream that is already connected, and deaf to the PG* variables that pg would read by itself. */
export class StreamClient extends pg.Client {
  declare readonly processID: number;
  declare readonly secretKey: number;
  readonly #startup: object;

  constructor(stream: Duplex, startup: { user?: string }, config: pg.ClientConfig = {}) {
    super({ ...config, user: startup.user, stream: () => adapt(stream), ssl: false, sslnegotiation: "postgres" });
    this.#startup = startup;
    // Whoever runs the next statement learns of a dropped connection from that.
    this.on("error", () => {});
  }

  /** Called by pg for the fields of the startup message. */
  getStartupConf(): object {
    return this.#startup;
  }
}

function adapt(stream: Duplex): Duplex {
  const emit = stream.emit.bind(stream);
  return Object.assign(stream, {
    // pg insists on connecting the stream, and waits to hear that it has.
    connect: (): void => process.nextTick(emit, "connect"),

    // pg throws from its "data" listener at a message that it does not know, such as a request for Kerberos.
    // That must end the connection, and not the process.
    emit(event: string | symbol, ...args: unknown[]): boolean {
      try {
        return emit(event, ...args);
      } catch (error) {
        if (event !== "data") throw error;
        stream.destroy(error as Error);
        return true;
      }
    },
  });
}
