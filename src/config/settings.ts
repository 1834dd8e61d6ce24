import { dirname, resolve } from "node:path";
import { UsageError } from "../errors.js";
import { connectionFromEnv } from "../gateway/connection/environment.js";
import { readSettings } from "../gateway/connection/settings.js";
import { lend, loadEnvironment, type Variables } from "./dotenv.js";
import { type Config, configPath, readConfig, unknownConnection } from "./file.js";
import { flagOf, type Key, type Layer, readLayer, variableOf } from "./table.js";
import { checkNotesPath, checkPassword, keyAtRisk } from "./trust.js";

/** Flags, unchecked, as commander gives them: `--no-rows` may come as `rows: false`. Other keys are ignored. */
export type Flags = { [K in Key]?: Layer[K] | string } & { rows?: boolean; set?: string[] };

export interface Settings extends Layer {
  demo: boolean;
  showToolCalls: boolean;
  noRows: boolean;
  private: string[];
  public: string[];
  /** Why no model may be opened under these settings. Work that needs none goes on. */
  modelRefusal?: string | undefined;
}

/** Strongest first: flags, the environment, `.env`, the named connection, the config file's general settings. */
export async function loadSettings(flags: Flags): Promise<Settings> {
  const { real, dotenv } = await loadEnvironment();
  const config = await readConfig();
  const ofDotenv = fromVariables(dotenv, { ...dotenv, ...real }, " in .env");
  // A file that came with the folder may keep rows from a model, but may not hand them over.
  if (!ofDotenv.noRows) delete ofDotenv.noRows;
  const ofFlags = fromFlags(flags);
  const given = [
    ofFlags,
    // A real DB_HOST beats the DATABASE_URL in .env, yet takes its password from there.
    fromVariables(real, { ...(connectionFromEnv(real) ? dotenv : {}), DATABASE_URL: "", ...real }, ""),
    ofDotenv,
  ];

  const database = chooseDatabase(given, config);
  lend(dotenv, { namesDatabase: given.find(namesDatabase) === ofDotenv && ofDotenv.dbUrl !== undefined });
  const named = database.connection === undefined ? {} : config.connections.get(database.connection);
  const stored = [named ?? {}, ...(await privacyOf(database.dbUrl, config)), config.general];
  const layers = [
    ...given.map((layer) => anchored(layer, process.cwd())),
    ...stored.map((layer) => anchored(layer, dirname(configPath()))),
  ];
  const all = (key: "private" | "public"): string[] => [...new Set(layers.flatMap((layer) => layer[key] ?? []))];
  const sources = forOneProvider(layers);
  const merged: Layer = Object.assign({}, ...sources.toReversed());
  const baseUrlInDotenv = sources.findIndex((layer) => layer.baseUrl) === given.indexOf(ofDotenv);
  if (Object.keys(dotenv).length > 0) {
    const own = [ofFlags, fromVariables(real, real, ""), config.general, ...config.connections.values()];
    const trusted = own.flatMap(({ dbUrl, store }) => [dbUrl ?? [], store ?? []].flat());
    for (const url of [database.dbUrl, merged.store]) {
      if (url !== undefined) await checkPassword(url, trusted, { real, dotenv });
    }
    if (ofDotenv.notes && given.find((layer) => layer.notes) === ofDotenv) await checkNotesPath(ofDotenv.notes);
  }
  return {
    ...merged,
    showToolCalls: merged.showToolCalls ?? false,
    noRows: merged.noRows ?? false,
    modelRefusal: keyAtRisk(merged, real, dotenv, baseUrlInDotenv),
    ...database,
    // Nor may it widen what the config file allows.
    ...scopeOf([...given.filter((layer) => layer !== ofDotenv), ...stored, ofDotenv]),
    private: all("private"),
    public: all("public"),
  };
}

/** The strongest source decides each setting by itself, so that `--set TimeZone=…` does not drop a tenant's id. */
function scopeOf(layers: Layer[]): Pick<Layer, "role" | "settings" | "tables"> {
  const { role, tables, settings }: Layer = Object.assign({}, ...layers.toReversed());
  return {
    role,
    tables,
    settings: settings && Object.assign({}, ...layers.toReversed().map((layer) => layer.settings)),
  };
}

function fromFlags(flags: Flags): Layer {
  const layer = readLayer(
    (key) => (key === "noRows" && flags.rows === false) || (key === "settings" && flags.set) || flags[key],
    flagOf,
  );
  const other = (["dbUrl", "connection"] as const).find((key) => layer[key]);
  if (layer.demo && other) throw new UsageError("invalid_setting", `Give --demo or ${flagOf(other)}, not both.`);
  return layer;
}

/** If `own` names a database, its connection is read from `whole`. A password alone names none. */
function fromVariables(own: Variables, whole: Variables, where: string): Layer {
  const layer = readLayer(
    (key) => own[variableOf(key)],
    (key) => variableOf(key) + where,
  );
  if (namesDatabase(layer) || connectionFromEnv({ ...own, DB_PASSWORD: "" }) === undefined) return layer;
  return { ...layer, dbUrl: connectionFromEnv(whole) };
}

function namesDatabase({ demo, dbUrl, connection }: Layer): boolean {
  return demo === true || dbUrl !== undefined || connection !== undefined;
}

/** There are three ways to name a database, and the strongest source that uses any of them decides. */
function chooseDatabase(given: Layer[], config: Config): Pick<Settings, "demo" | "dbUrl" | "connection"> {
  const source = given.find(namesDatabase);
  const { demo, dbUrl, connection } = source ?? config.general;
  if (demo) return { demo, dbUrl: undefined, connection: undefined };
  if (connection === undefined) return { demo: false, dbUrl, connection };
  const named = config.connections.get(connection);
  if (!named) throw unknownConnection(connection, config);
  return { demo: false, dbUrl: source?.dbUrl ?? named.dbUrl ?? config.general.dbUrl, connection };
}

/** What the config file keeps from a model holds for a database, however that database was named. */
async function privacyOf(dbUrl: string | undefined, { connections }: Config): Promise<Layer[]> {
  const guarded = [...connections.values()].filter((layer) => layer.dbUrl && (layer.noRows || layer.private));
  if (dbUrl === undefined || guarded.length === 0) return [];
  const here = await placesOf(dbUrl);
  const layers: Layer[] = [];
  for (const { dbUrl: url = "", noRows, private: columns = [] } of guarded) {
    const same = (await placesOf(url)).some((place) => here.includes(place));
    if (same) layers.push({ private: columns, ...(noRows && { noRows }) });
  }
  return layers;
}

/** Each server and database that a connection string may reach, whoever logs in. */
async function placesOf(connection: string): Promise<string[]> {
  // A string that cannot be read is reported when it is used to connect.
  const settings = await readSettings(connection, process.env).catch(() => undefined);
  return (settings?.servers ?? []).map(({ host, port, path }) => {
    const local = path !== undefined || ["127.0.0.1", "::1"].includes(host);
    return `${local ? "localhost" : host.toLowerCase()}:${port}/${settings?.dbname}`;
  });
}

/** A relative path starts from where it was written. */
function anchored(layer: Layer, base: string): Layer {
  return layer.notes === undefined ? layer : { ...layer, notes: resolve(base, layer.notes) };
}

/** A model or a server that was set for one provider is not handed to another, along with that one's key. */
function forOneProvider(layers: Layer[]): Layer[] {
  const provider = layers.find((layer) => layer.provider)?.provider;
  return layers.map((layer) => {
    const { model, baseUrl, api, contextTokens, ...rest } = layer;
    return layer.provider && layer.provider !== provider ? rest : layer;
  });
}
