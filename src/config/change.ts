import { resolve } from "node:path";
import { UsageError } from "../errors.js";
import { parseConnection, withoutPassword } from "../gateway/connection/connection-string.js";
import { resolveScope } from "../gateway/scope.js";
import { CONNECTION_KEYS, type Config, unknownConnection } from "./file.js";
import { flagOf, isKey, isList, KEYS, type Key, type Layer, readLayer } from "./table.js";

const NAMED = "connections.";

/** The value at `KEY` or `connections.NAME.KEY`, fit to be shown. */
export function getValue(config: Config, path: string): Layer[Key] {
  const { name, key } = locate(path);
  return withoutSecrets(layerOf(config, name))[key];
}

/** Every value with its path, fit to be shown. */
export function allValues({ general, connections }: Config): [string, Layer[Key]][] {
  const layers = [
    ["", general] as const,
    ...[...connections].map(([name, layer]) => [`${NAMED}${name}.`, layer] as const),
  ];
  return layers.flatMap(([prefix, layer]) =>
    Object.entries(withoutSecrets(layer)).map(([key, value]): [string, Layer[Key]] => [prefix + key, value]),
  );
}

/** Sets a value, making its connection if that is new. Only a list takes more than one word. */
export function setValue(config: Config, path: string, words: string[]): void {
  const { name, key } = locate(path);
  if (words.length > 1 && !isList(key)) {
    throw new UsageError("invalid_setting", `${path} takes one value. Put it in quotes if it holds spaces.`);
  }
  const change = readLayer(
    (each) => (each === key ? words.join(key === "settings" ? "\n" : ",") : undefined),
    () => path,
  );
  for (const connection of [change.dbUrl, change.store]) if (connection) parseConnection(connection);
  resolveScope(change);
  if (change.notes) change.notes = resolve(change.notes);
  if (change.connection) layerOf(config, change.connection);
  if (name !== undefined) {
    config.connections.set(name, { ...config.connections.get(name), ...change });
    return;
  }
  // A default database that was named in a stronger way would hide the new one.
  if (change.dbUrl) delete config.general.connection;
  if (change.dbUrl || change.connection) delete config.general.demo;
  Object.assign(config.general, change);
}

/** Removes a value or, given `connections.NAME`, a whole connection. */
export function unsetValue(config: Config, path: string): void {
  const whole = path.slice(NAMED.length).normalize();
  if (path.startsWith(NAMED) && config.connections.delete(whole)) {
    if (config.general.connection === whole) delete config.general.connection;
    return;
  }
  const { name, key } = locate(path);
  delete layerOf(config, name)[key];
}

function locate(path: string): { name: string | undefined; key: Key } {
  const [, name, written = path] = /^connections\.(.+)\.([^.]+)$/s.exec(path.normalize()) ?? [];
  // People write a key as they know it from its flag, max-rows, as often as maxRows.
  const key = KEYS.find((each) => flagOf(each) === `--${written}`) ?? written;
  const keys = name === undefined ? KEYS : CONNECTION_KEYS;
  if (isKey(key) && keys.includes(key)) return { name, key };
  const advice = /key$/i.test(key)
    ? "pgtalk never stores an API key: set OPENAI_API_KEY or ANTHROPIC_API_KEY."
    : `Use KEY or connections.NAME.KEY, with one of: ${keys.join(", ")}.`;
  throw new UsageError("invalid_setting", `"${path}" is not a setting. ${advice}`);
}

function layerOf(config: Config, name: string | undefined): Layer {
  if (name === undefined) return config.general;
  const layer = config.connections.get(name);
  if (!layer) throw unknownConnection(name, config);
  return layer;
}

function withoutSecrets(layer: Layer): Layer {
  const { dbUrl, store, baseUrl } = layer;
  return {
    ...layer,
    ...(dbUrl && { dbUrl: withoutPassword(dbUrl) }),
    ...(store && { store: withoutPassword(store) }),
    ...(baseUrl && { baseUrl: baseUrl.replace(/(?<=\/\/)[^/]*@|\?.*/g, "") }),
  };
}
