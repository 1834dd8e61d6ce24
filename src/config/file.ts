import { messageOf, StorageError, UsageError } from "../errors.js";
import { readText, writePrivate } from "../files/files.js";
import { folder } from "../files/folders.js";
import { isKey, KEYS, type Key, type Layer, readLayer } from "./table.js";

const VERSION = 1;

export interface Config {
  general: Layer;
  connections: Map<string, Layer>;
}

/** A named connection is itself the choice of a database. */
export const CONNECTION_KEYS: Key[] = KEYS.filter((key) => key !== "connection" && key !== "demo");

export function configPath(): string {
  return folder("config", "config.json");
}

export async function readConfig(): Promise<Config> {
  const text = await readText(configPath()).catch((error: unknown) => {
    throw invalid(`cannot be read: ${messageOf(error)}.`);
  });
  const { version = VERSION, connections = {}, ...general } = objectAt("its content", parse(text?.trimEnd() || "{}"));
  if (String(version) !== String(VERSION)) {
    const advice = Number(version) > VERSION ? " Upgrade pgtalk." : "";
    throw invalid(`has "version" ${JSON.stringify(version)}, and this pgtalk reads ${VERSION}.${advice}`);
  }
  const named = Object.entries(objectAt('"connections"', connections)).map(([name, settings]): [string, Layer] => {
    return [
      name.normalize(),
      layerAt(`connections.${name}.`, objectAt(`"connections.${name}"`, settings), CONNECTION_KEYS),
    ];
  });
  return { general: layerAt("", general, KEYS), connections: new Map(named) };
}

export async function writeConfig({ general, connections }: Config): Promise<void> {
  const content = { version: VERSION, ...general, connections: Object.fromEntries(connections) };
  await writePrivate(configPath(), `${JSON.stringify(content, null, 2)}\n`).catch((error: unknown) => {
    throw new StorageError("config_not_saved", `${configPath()} cannot be written: ${messageOf(error)}.`);
  });
}

export function unknownConnection(name: string, { connections }: Config): UsageError {
  const known = connections.size > 0 ? `It has: ${[...connections.keys()].join(", ")}.` : "Add one with pgtalk config.";
  return new UsageError("unknown_connection", `${configPath()} has no connection named "${name}". ${known}`);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may hold a password.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position && ` at line ${text.slice(0, Number(position)).split("\n").length}`;
    throw invalid(`is not valid JSON${line ?? ""}. Check its commas and quotes, and that it is saved as UTF-8.`);
  }
}

function objectAt(place: string, value: unknown): Record<string, unknown> {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return { ...value };
  throw invalid(`needs ${place} to be a JSON object.`);
}

function layerAt(prefix: string, given: Record<string, unknown>, keys: Key[]): Layer {
  const unknown = Object.keys(given).find((name) => !isKey(name) || !keys.includes(name));
  if (unknown !== undefined) throw invalid(`has an unknown key, "${prefix}${unknown}". Use: ${keys.join(", ")}.`);
  return readLayer(
    (key) => given[key],
    (key) => `"${prefix}${key}" in ${configPath()}`,
  );
}

function invalid(problem: string): UsageError {
  return new UsageError("invalid_config", `${configPath()} ${problem}`);
}
