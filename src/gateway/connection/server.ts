import { lookup } from "node:dns/promises";
import { addAbortListener } from "node:events";
import { ConnectionError } from "../../errors.js";
import type { Endpoint, Link } from "./endpoint.js";
import type { Environment } from "./environment.js";
import { explainFailure } from "./failure.js";
import { type Kind, openLink } from "./link.js";
import { readSettings, type Server, type Settings } from "./settings.js";

const CAPACITY = 8;

/** The server that psql would reach with this connection string and environment. Nothing is opened yet. */
export async function serverEndpoint(
  connection: string | undefined,
  env: Environment = process.env,
): Promise<Endpoint> {
  return endpointOf(await readSettings(connection ?? "", env));
}

export function endpointOf(settings: Settings): Endpoint {
  const label = `${settings.user}@${settings.servers.map(nameOf).join(",")}/${settings.dbname}`;
  return {
    label,
    capacity: CAPACITY,
    settings: settings.searchPath ? { search_path: settings.searchPath } : {},
    open: (signal) => openFirst(label, settings, signal),
    close: async () => {},
  };
}

function nameOf({ host, hostaddr = host, port, path }: Server): string {
  return `${!path && hostaddr.includes(":") ? `[${hostaddr}]` : hostaddr}:${port}`;
}

/** Tries each address of each server in turn, as libpq does. A server that refuses the login ends the search. */
async function openFirst(label: string, settings: Settings, signal: AbortSignal | undefined): Promise<Link> {
  const failures = new Map<Server, ConnectionError>();
  const kinds: Kind[] = settings.wanted === "prefer-standby" ? ["standby", "any"] : [settings.wanted];
  const ordered = <T>(items: T[]): T[] => (settings.shuffle ? shuffled(items) : items);
  signal?.throwIfAborted();

  search: for (const kind of kinds) {
    for (const server of ordered(settings.servers)) {
      const note = (error: unknown): ConnectionError => {
        signal?.throwIfAborted();
        const failure = explainFailure(error);
        // That localhost has a second address where nothing listens must not hide what the first one said.
        if (!failures.has(server) || failure.code !== "server_unreachable") failures.set(server, failure);
        return failure;
      };
      const addresses = await within(settings.timeout, signal, () => addressesOf(server)).catch(note);
      for (const address of addresses instanceof Error ? [] : ordered(addresses)) {
        const link = await within(settings.timeout, signal, (limit) => openLink(address, kind, settings, limit)).catch(
          note,
        );
        if (!(link instanceof Error)) return link;
        if (["login_failed", "password_required", "unknown_database"].includes(link.code)) break search;
      }
    }
  }

  const { code, message, cause } = [...failures.values()].at(-1) as ConnectionError;
  const each = [...failures].map(([server, failure]) => `\n  ${nameOf(server)}: ${failure.message}`).join("");
  const reason = settings.servers.length > 1 ? each : ` ${message}`;
  throw new ConnectionError(code, `Cannot connect to ${label}:${reason}`, { cause });
}

async function addressesOf(server: Server): Promise<Server[]> {
  if (server.path || server.hostaddr) return [server];
  return (await lookup(server.host, { all: true })).map(({ address }) => ({ ...server, hostaddr: address }));
}

/** Runs `work` until the time is up or the caller gives up. Its signal never fires once it has succeeded. */
function within<T>(
  seconds: number,
  signal: AbortSignal | undefined,
  work: (limit: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const advice = "Check the host, the port and any firewall, or raise connect_timeout.";
  const expire = (): void =>
    limit.abort(new ConnectionError("connect_timeout", `no answer in ${seconds} s. ${advice}`));
  const timer = seconds > 0 ? setTimeout(expire, seconds * 1000) : undefined;
  const listener = signal && addAbortListener(signal, () => limit.abort(signal.reason));
  return new Promise<T>((resolve, reject) => {
    addAbortListener(limit.signal, () => reject(limit.signal.reason));
    work(limit.signal).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    listener?.[Symbol.dispose]();
  });
}

function shuffled<T>(items: T[]): T[] {
  const left = [...items];
  return items.flatMap(() => left.splice(Math.floor(Math.random() * left.length), 1));
}
