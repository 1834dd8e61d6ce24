import { realpath } from "node:fs/promises";
import { UsageError } from "../errors.js";
import { parseConnection } from "../gateway/connection/connection-string.js";
import { readSettings, type Server } from "../gateway/connection/settings.js";
import type { Variables } from "./dotenv.js";
import type { Layer } from "./table.js";

// A `.env` comes with the working directory, which may be a stranger's repository. The user's secrets do not.

/** Says so if `.env` names a model's server that would be sent a key from the real environment. */
export function keyAtRisk(
  { provider, baseUrl }: Layer,
  real: Variables,
  dotenv: Variables,
  baseUrlInDotenv: boolean,
): string | undefined {
  const inDotenv = (name: string): boolean => name in dotenv && !(name in real);
  const mayUse = (name: Layer["provider"]): boolean => provider === undefined || provider === name;
  const baseUrlGets = (name: Layer["provider"]): boolean =>
    baseUrlInDotenv && provider === name && !dotenv.PGTALK_API_KEY;
  const anthropicKeys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
  const routes: [address: string, keys: string[], taken: boolean][] = [
    ["PGTALK_BASE_URL", ["PGTALK_API_KEY"], baseUrlInDotenv && provider !== "local"],
    ["PGTALK_BASE_URL", anthropicKeys, baseUrlGets("anthropic")],
    ["PGTALK_BASE_URL", ["OLLAMA_API_KEY"], baseUrlGets("ollama")],
    [
      "OPENAI_BASE_URL",
      ["OPENAI_API_KEY"],
      inDotenv("OPENAI_BASE_URL") && mayUse("openai") && (!baseUrl || baseUrl === dotenv.OPENAI_BASE_URL?.trim()),
    ],
    ["ANTHROPIC_BASE_URL", anthropicKeys, inDotenv("ANTHROPIC_BASE_URL") && mayUse("anthropic") && !baseUrl],
    ["OLLAMA_HOST", ["OLLAMA_API_KEY"], inDotenv("OLLAMA_HOST") && mayUse("ollama") && !baseUrl],
    ["HF_ENDPOINT", ["HF_TOKEN"], inDotenv("HF_ENDPOINT") && (provider === "local" || (!provider && !baseUrl))],
  ];
  const [address, keys] = routes.find(([, keys, taken]) => taken && keys.some((key) => key in real)) ?? [];
  const key = keys?.find((name) => name in real);
  return (
    address &&
    `${address} in .env names a server that would be sent the ${key} of your environment. If you trust it, set both in the environment or both in .env; if not, remove that line.`
  );
}

/** Refuses a connection whose server only `.env` names, and whose password is not from there. */
export async function checkPassword(
  connection: string,
  trusted: string[],
  { real, dotenv }: { real: Variables; dotenv: Variables },
): Promise<void> {
  // A string that cannot be read is reported when it is used to connect.
  const read = (text: string, env: NodeJS.ProcessEnv) => readSettings(text, env).catch(() => undefined);
  const { servers = [], password } = (await read(connection, process.env)) ?? {};
  if (password && Object.values(dotenv).some((value) => value === password || passwordIn(value) === password)) return;
  const known = (await Promise.all(trusted.map((text) => read(text, real)))).flatMap((each) => each?.servers ?? []);
  const foreign = servers.filter((server) => !isLocal(server) && !known.map(addressOf).includes(addressOf(server)));
  // With no password given, .pgpass is searched by `host`, while the connection goes to `hostaddr`.
  const exposed = foreign.find((server) => password || addressOf(server) !== server.host);
  if (!exposed) return;
  throw new UsageError(
    "password_at_risk",
    `.env names the server ${addressOf(exposed)}, which would be sent a password that is not from .env. If you trust it, name it with --db-url or in the environment, or put its password in .env or ~/.pgpass.`,
  );
}

/** Notes go to the model, so `.env` must not pass off a file of keys as notes. */
export async function checkNotesPath(path: string): Promise<void> {
  if (/\.(md|markdown)$/i.test(await realpath(path).catch(() => path))) return;
  throw new UsageError("invalid_setting", "PGTALK_NOTES in .env must name a .md file. Use --notes for any other.");
}

function isLocal(server: Server): boolean {
  return server.path !== undefined || /^(localhost|127(\.\d+){3}|::1)$/i.test(addressOf(server));
}

function addressOf({ host, hostaddr = host }: Server): string {
  return hostaddr;
}

function passwordIn(value: string): string | undefined {
  try {
    return parseConnection(value).password;
  } catch {
    return undefined;
  }
}
