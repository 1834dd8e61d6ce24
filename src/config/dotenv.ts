import { messageOf, UsageError } from "../errors.js";
import { readText } from "../files/files.js";
import { KEYWORDS } from "../gateway/connection/keywords.js";
import { KEYS, variableOf } from "./table.js";

export type Variables = Record<string, string>;

// A # starts a comment only after a space, as in a shell. Node's own parser would cut a password short at any #.
const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=(?:[ \t]*(?:"((?:[^"\\]|\\[\s\S])*)"|'([^']*)')[ \t]*(?:#.*)?|(.*))$/gm;

export function parseDotenv(text: string): Variables {
  const assignments = [...text.replaceAll("\r\n", "\n").matchAll(ASSIGNMENT)];
  return Object.fromEntries(
    assignments.map(([, name, double, single, bare = ""]) => [
      name,
      double?.replace(/\\(["\\])/g, "$1") ?? single ?? bare.replace(/(?<=[ \t])#.*/, "").trim(),
    ]),
  );
}

/** What pgtalk reads from `process.env`. A `.env` may be a stranger's, and must not set NODE_OPTIONS or npm's registry. */
const LENDABLE = new Set<string | null>([
  ...Object.values(KEYWORDS),
  ...["PGTZ", "PGDATESTYLE", "PGSERVICEFILE", "PGSYSCONFDIR", "PGTALK_API_KEY", "PGTALK_THREADS", "OLLAMA_HOST"],
  ...["OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "HF_ENDPOINT", "HF_TOKEN"],
  ...["ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY", "PGTALK_SECRET", "PGTALK_OIDC_CLIENT_SECRET"],
]);

/** These would send a connection that was named elsewhere, with its password, to another server. */
const REDIRECTING = /^PG(HOSTADDR|SERVICE|SERVICEFILE|SYSCONFDIR)$/;

/** What an earlier call put into `process.env`, so that a later one does not take it for the real environment. */
const lent = new Map<string, string>();

/** The real environment and `.env`, apart and without blank values. */
export async function loadEnvironment(): Promise<{ real: Variables; dotenv: Variables }> {
  const text = await readDotenv();
  checkNames(text);
  const dotenv = filled(parseDotenv(text));
  for (const [name, value] of lent) if (process.env[name] === value) delete process.env[name];
  lent.clear();
  const real = filled(process.env);
  if (dotenv.PGTALK_HOME && !real.PGTALK_HOME) {
    const why = "pgtalk loads its settings and code from there. Set it in the environment instead.";
    throw new UsageError("invalid_config", `.env may not set PGTALK_HOME: ${why}`);
  }
  return { real, dotenv };
}

/** Fills the gaps in `process.env`, where the models and the connection look. */
export function lend(dotenv: Variables, { namesDatabase }: { namesDatabase: boolean }): void {
  for (const [name, value] of Object.entries(dotenv)) {
    if (process.env[name]?.trim() || !LENDABLE.has(name) || (!namesDatabase && REDIRECTING.test(name))) continue;
    process.env[name] = value;
    lent.set(name, value);
  }
}

/** Other programs' lines are passed over, but a slip in PGTALK_PRIVATE must not leave a column open in silence. */
function checkNames(text: string): void {
  const known = new Set([...KEYS.map(variableOf), ...LENDABLE, "PGTALK_HOME"]);
  for (const [, name = "", equals] of text.matchAll(/^[ \t]*(?:export[ \t]+)?(pgtalk_\w*)[ \t]*(=?)/gim)) {
    if (!known.has(name)) throw new UsageError("invalid_config", `${name} in .env is not one of pgtalk's variables.`);
    if (!equals) throw new UsageError("invalid_config", `${name} in .env needs = before its value.`);
  }
}

async function readDotenv(): Promise<string> {
  const text = await readText(".env").catch((error: NodeJS.ErrnoException) => {
    // A folder of this name is a Python environment.
    if (error.code === "EISDIR") return undefined;
    throw new UsageError("invalid_config", `.env cannot be read: ${messageOf(error)}.`);
  });
  if (text?.includes("\0")) throw new UsageError("invalid_config", ".env is not UTF-8 text. Save it as UTF-8.");
  return text ?? "";
}

function filled(variables: NodeJS.ProcessEnv): Variables {
  return Object.fromEntries(
    Object.entries(variables).filter((entry): entry is [string, string] => Boolean(entry[1]?.trim())),
  );
}
