import { join, resolve } from "node:path";
import envPaths from "env-paths";

/** Where pgtalk keeps one kind of file: the platform's folder for it, or a folder under `PGTALK_HOME`. */
export function folder(kind: "config" | "data" | "cache", ...inside: string[]): string {
  const home = process.env.PGTALK_HOME;
  return join(home ? resolve(home, kind) : envPaths("pgtalk", { suffix: "" })[kind], ...inside);
}
