import { join } from "node:path";
import { messageOf } from "../../errors.js";
import { readText } from "../../files/files.js";
import { invalidConnection } from "./connection-string.js";
import { type Environment, userFile } from "./environment.js";
import { isKeyword, type Parameters } from "./keywords.js";

// libpq's folder is fixed when it is built. These are Debian's, Red Hat's and a source build's.
const SYSTEM_FOLDERS = ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc", "/usr/local/pgsql/etc"];

/** The parameters of a named service, from the user's service file or else the system's. */
export async function readService(name: string, env: Environment): Promise<Parameters> {
  const own = env.PGSERVICEFILE || userFile(env, ".pg_service.conf", ".pg_service.conf");
  const folders = env.PGSYSCONFDIR ? [env.PGSYSCONFDIR] : SYSTEM_FOLDERS;
  for (const path of [own, ...folders.map((folder) => join(folder, "pg_service.conf"))]) {
    const text = await readText(path).catch((error: unknown) => {
      throw invalidConnection(`The service file ${path} cannot be read: ${messageOf(error)}`);
    });
    const service = findService(name, text ?? "", path);
    if (service) return service;
  }
  throw invalidConnection(`There is no service "${name}". Add a [${name}] section to ${own}, or set PGSERVICEFILE.`);
}

function findService(name: string, text: string, path: string): Parameters | undefined {
  const lines = text.split("\n").map((line) => line.trim());
  const start = lines.findIndex((line) => line.startsWith(`[${name}]`));
  if (start < 0) return undefined;

  const parameters: Parameters = {};
  for (const [index, line] of lines.entries()) {
    if (index <= start || line === "" || line.startsWith("#")) continue;
    if (line.startsWith("[")) break;
    const [, keyword = "", value] = /^(\w+)=(.*)$/.exec(line) ?? [];
    if (!isKeyword(keyword) || keyword === "service") {
      throw invalidConnection(`Line ${index + 1} of ${path} is not a connection parameter, written as key=value.`);
    }
    parameters[keyword] ??= value;
  }
  return parameters;
}
