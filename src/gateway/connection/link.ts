import { addAbortListener } from "node:events";
import { ConnectionError, messageOf } from "../../errors.js";
import type { StreamClient } from "./client.js";
import { dial, type Route, sendCancel } from "./dial.js";
import type { Link } from "./endpoint.js";
import { explainFailure } from "./failure.js";
import { logIn } from "./login.js";
import type { Server, Settings } from "./settings.js";

export type Kind = Exclude<Settings["wanted"], "prefer-standby">;

/** With `sslmode` at prefer or allow, a server that turns down the first way is tried the other way too. */
export async function openLink(server: Server, kind: Kind, settings: Settings, signal: AbortSignal): Promise<Link> {
  const mode = server.path ? "disable" : settings.tls.mode;
  let encrypted = false;

  const openBy = async (encryption: Route["encryption"]): Promise<Link> => {
    const socket = await dial({ server, encryption }, settings, signal);
    encrypted = "encrypted" in socket;
    const route: Route = { server, encryption: encrypted ? "required" : "off" };
    const listener = addAbortListener(signal, () => socket.destroy());
    try {
      const client = await logIn(socket, server, settings);
      await checkKind(client, kind);
      return { client, cancel: () => sendCancel(route, settings, [client.processID, client.secretKey]) };
    } catch (error) {
      socket.destroy();
      throw error;
    } finally {
      listener[Symbol.dispose]();
    }
  };

  if (mode !== "prefer" && mode !== "allow") return openBy(mode === "disable" ? "off" : "required");
  try {
    return await openBy(mode === "prefer" ? "if offered" : "off");
  } catch (first) {
    const untried = mode === "allow" || encrypted || codeOf(first) === "tls_failed";
    if (!untried || !isTurnedDown(first)) throw first;
    return openBy(mode === "prefer" ? "off" : "required").catch((second: unknown) => {
      if (!isTurnedDown(second)) throw second;
      if (messageOf(second) === messageOf(first)) throw first;
      // Either answer may be the one that matters, such as a wrong password beside "SSL required".
      const { code, message, cause } = explainFailure(first);
      const other = `${mode === "prefer" ? "Without" : "With"} TLS: ${messageOf(second)}`;
      throw new ConnectionError(code, `${message} ${other}`, { cause });
    });
  }
}

/** PostgreSQL refuses a login with SQLSTATE class 28, and PgBouncer with 08P01. */
function isTurnedDown(error: unknown): boolean {
  return /^(28|08P01|tls_failed)/.test(codeOf(error));
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code);
}

async function checkKind(client: StreamClient, kind: Kind): Promise<void> {
  if (kind === "any") return;
  const { rows } = await client.query(`
    SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby' ELSE 'primary' END AS role,
           CASE pg_catalog.current_setting('transaction_read_only') WHEN 'on' THEN 'read-only' ELSE 'read-write' END AS access`);
  const { role, access } = rows[0];
  if (kind === role || kind === access) return;
  throw new ConnectionError(
    "wrong_server_kind",
    `the server is a ${access} ${role}, and target_session_attrs asks for ${kind}. Name a host that is.`,
  );
}
