import type { Socket } from "node:net";
import { ConnectionError } from "../../errors.js";
import { StreamClient } from "./client.js";
import { findPassword } from "./password-file.js";
import type { Server, Settings } from "./settings.js";

/** Logs in on a connected socket, by no weaker method than the settings allow. */
export async function logIn(socket: Socket, server: Server, settings: Settings): Promise<StreamClient> {
  const canBind = "encrypted" in socket && settings.channelBinding !== "disable";
  let method = "none";
  let bound = false;
  let proven = false;

  const checkMethod = (): void => {
    if (settings.needsPassword && method === "none") {
      throw refused("the server asks this role for no password. Have pg_hba.conf ask for one, as with scram-sha-256.");
    }
    if (settings.channelBinding === "require" && !bound) {
      throw refused("channel_binding=require needs TLS and a SCRAM password, and the server did not use both.");
    }
    if (!settings.authMethods.includes(method)) {
      throw refused(`the server's login method is "${method}", which require_auth does not allow.`);
    }
  };
  const client = new StreamClient(socket, settings.startup, {
    enableChannelBinding: canBind,
    password: () => {
      checkMethod();
      return findPassword(settings, server);
    },
  });
  client.connection
    .on("authenticationCleartextPassword", () => {
      [method, bound] = ["password", false];
    })
    .on("authenticationMD5Password", () => {
      [method, bound] = ["md5", false];
    })
    .on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
      [method, bound] = ["scram-sha-256", canBind && mechanisms.includes("SCRAM-SHA-256-PLUS")];
    })
    .on("authenticationSASLFinal", () => {
      proven = true;
    });

  await client.connect();
  checkMethod();
  // pg checks the server's proof if it comes, but does not miss it.
  if (method === "scram-sha-256" && !proven) throw refused("the server did not prove that it knows the password.");
  forgetPassword(client);
  return client;
}

function forgetPassword(client: StreamClient): void {
  for (const holder of [client, Reflect.get(client, "connectionParameters")]) holder.password = null;
}

function refused(message: string): ConnectionError {
  return new ConnectionError("login_failed", message);
}
