import { stat } from "node:fs/promises";
import { ConnectionError, messageOf } from "../../errors.js";
import { readText } from "../../files/files.js";
import { DEFAULT_SOCKET_FOLDERS, type Server, type Settings } from "./settings.js";

const FIELD = String.raw`((?:[^:\\]|\\.)*)`;
const ENTRY = new RegExp(String.raw`^(?!#)${FIELD}:${FIELD}:${FIELD}:${FIELD}:((?:[^:\\]|\\.?)*)`);

/** The password for a server that asks for one. The file is read each time, since tokens kept there expire. */
export async function findPassword(settings: Settings, server: Server): Promise<string> {
  const { password, passfile, dbname, user } = settings;
  if (password) return password;

  const text = await readText(passfile).catch((error: unknown) => {
    throw missing(`${passfile} cannot be read (${messageOf(error)})`);
  });
  if (text !== undefined && process.platform !== "win32" && (await stat(passfile)).mode & 0o077) {
    throw missing(`${passfile} is ignored because others have access to it. Run: chmod 600 ${passfile}`);
  }

  const hosts = DEFAULT_SOCKET_FOLDERS.includes(server.host) ? [server.host, "localhost"] : [server.host];
  const wanted = [hosts, [String(server.port)], [dbname], [user]];
  for (const line of text?.split(/\r?\n/) ?? []) {
    const fields = ENTRY.exec(line)?.slice(1) ?? [];
    const values = fields.map((field) => field.replace(/\\(.)/g, "$1"));
    const matches = wanted.every((names, at) => fields[at] === "*" || names.some((name) => name === values[at]));
    if (matches && values[4]) return values[4];
  }
  throw missing(`none was given. Put it in the connection string, in PGPASSWORD or in ${passfile}.`);
}

function missing(reason: string): ConnectionError {
  return new ConnectionError("password_required", `the server asks for a password, and ${reason}`);
}
