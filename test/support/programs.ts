import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { findPostgres } from "./cluster.js";

/** The path of a program, if it is installed. Debian keeps servers in /usr/sbin, which is not on a user's PATH. */
export function findProgram(name: string) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** The folder with all of PostgreSQL's programs, of which the PATH may link to only a few. */
export function postgresBin() {
  return dirname(realpathSync(join(findPostgres() ?? "", "initdb")));
}
