// The rival: Dexter (`gem install pgdexter`), with its default settings. The database must have HypoPG.
import { spawnSync } from "node:child_process";

/** The indexes that Dexter advises for a file of queries, or undefined where it is not on PATH. */
export function dexterAdvice(url, file) {
  const { error, status, stdout, stderr } = spawnSync("dexter", [url, "--input-format", "sql", file], {
    encoding: "utf8",
  });
  if (error?.code === "ENOENT") return undefined;
  if (error) throw error;
  const found = stdout.match(/(?<=^Index found: ).*/gm) ?? [];
  // A run that failed, or whose words are not understood, must not pass for a rival that is easy to beat.
  if (status !== 0 || found.length === 0) throw new Error(`Dexter gave no advice:\n${stdout}${stderr}`);
  return found.map((index) => `CREATE INDEX ON ${index}`);
}
