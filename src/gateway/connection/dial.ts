import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { ConnectionError } from "../../errors.js";
import type { Server, Settings } from "./settings.js";

const SSL_REQUEST = 80877103;
const CANCEL_REQUEST = 80877102;
const CANCEL_TIMEOUT_MS = 2000;

/** One way to reach one server. */
export interface Route {
  server: Server;
  encryption: "off" | "if offered" | "required";
}

/** A socket that is ready for the first message, with TLS started if the route has it. */
export async function dial({ server, encryption }: Route, settings: Settings, signal: AbortSignal): Promise<Socket> {
  const socket = server.path
    ? connect(server.path)
    : connect({
        host: server.hostaddr,
        port: server.port,
        keepAlive: settings.keepAlive,
        keepAliveInitialDelay: settings.keepAliveIdle * 1000,
      });
  // An error between two steps closes the socket, which the next step meets.
  socket.on("error", () => {});
  try {
    await once(socket, "connect", { signal });
    if (encryption === "off") return socket;
    if (settings.tls.direct || (await offersTls(socket, signal))) {
      const { secure } = await import("./tls.js");
      return await secure(socket, server.host, settings.tls, signal);
    }
    if (encryption === "if offered") return socket;
    throw new ConnectionError(
      "tls_failed",
      `the server does not offer TLS, which sslmode=${settings.tls.mode} demands. Turn it on there, or change sslmode.`,
    );
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Asks the server, on a connection of its own, to stop what the backend with this key is running. */
export async function sendCancel(route: Route, settings: Settings, key: readonly [number, number]): Promise<void> {
  const signal = AbortSignal.timeout(CANCEL_TIMEOUT_MS);
  let socket: Socket | undefined;
  try {
    socket = await dial(route, settings, signal);
    // The server hangs up once it has acted. PgBouncer drops the request if the client hangs up first.
    socket.resume().write(packet(CANCEL_REQUEST, ...key));
    await once(socket, "close", { signal });
  } catch {
    // The protocol gives no answer to a cancel, so the caller cannot count on one in any case.
  } finally {
    socket?.destroy();
  }
}

async function offersTls(socket: Socket, signal: AbortSignal): Promise<boolean> {
  socket.write(packet(SSL_REQUEST));
  await once(socket, "readable", { signal });
  // Exactly one byte: any more would have come unencrypted, from whoever sits in between.
  const answer = String(socket.read());
  if (answer === "S" || answer === "N") return answer === "S";
  throw new Error("what listens there does not answer as PostgreSQL does");
}

function packet(...words: number[]): Buffer {
  const bytes = Buffer.alloc(4 * (words.length + 1));
  for (const [at, word] of [bytes.length, ...words].entries()) bytes.writeInt32BE(word, 4 * at);
  return bytes;
}
