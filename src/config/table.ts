import { UsageError } from "../errors.js";
import { CEILINGS } from "../gateway/limits.js";
import {
  assignments,
  columns,
  countFrom,
  type Kind,
  label,
  numberFrom,
  oneOf,
  tables,
  text,
  toggle,
  webAddress,
} from "./kinds.js";

interface Setting {
  /** In commander's syntax. */
  flag: string;
  help: string;
  kind: Kind<unknown>;
  /** It may hold a password, so no message quotes it. */
  secret?: true;
}

/** Every setting. The flags, the `PGTALK_*` variables, the config file and `pgtalk config` all follow this table. */
const TABLE = {
  dbUrl: { flag: "--db-url <url>", help: "the database: a URL, or key=value pairs", kind: text, secret: true },
  connection: { flag: "--connection <name>", help: "a named connection from the config file", kind: label },
  demo: { flag: "--demo", help: "use the built-in demo shop", kind: toggle },
  role: { flag: "--role <name>", help: "run every statement as this role", kind: text },
  settings: {
    flag: "--set <name=value>",
    help: "set for every statement: a tenant's id, search_path, TimeZone (repeatable)",
    kind: assignments,
  },
  tables: { flag: "--tables <list>", help: "show and allow only these: a,b,schema.* (repeatable)", kind: tables },
  provider: {
    flag: "--backend, --provider <name>",
    help: "openai, anthropic, ollama or local",
    kind: oneOf("openai", "anthropic", "ollama", "local"),
  },
  model: { flag: "--model <name>", help: "the provider's model; for local, also a file or folder", kind: text },
  size: { flag: "--size <size>", help: "the provider's big or small model", kind: oneOf("big", "small") },
  baseUrl: { flag: "--base-url <url>", help: "the address of the model's server", kind: webAddress, secret: true },
  api: {
    flag: "--api <name>",
    help: "which of OpenAI's APIs the server speaks: chat or responses",
    kind: oneOf("chat", "responses"),
  },
  contextTokens: { flag: "--context-tokens <n>", help: "the size of the model's context", kind: countFrom(1024, 1e8) },
  session: { flag: "--session <name>", help: "the session to continue or start", kind: text },
  store: {
    flag: "--store <url>",
    help: "keep sessions, the undo journal, proposals and reports in this PostgreSQL database",
    kind: text,
    secret: true,
  },
  showToolCalls: { flag: "--show-tool-calls", help: "show each tool that the model calls", kind: toggle },
  private: {
    flag: "--private <column>",
    help: "keep the values of [SCHEMA.]TABLE.COLUMN from the model (repeatable)",
    kind: columns,
  },
  public: {
    flag: "--public <column>",
    help: "let the model see a column that only looks secret (repeatable)",
    kind: columns,
  },
  noRows: { flag: "--no-rows", help: "show the model no stored value at all", kind: toggle },
  notes: { flag: "--notes <file>", help: "a Markdown file of definitions and known-good SQL", kind: text },
  maxCost: {
    flag: "--max-cost <n>",
    help: "do not start a model's query whose planned cost is higher",
    kind: numberFrom(1, Number.MAX_SAFE_INTEGER),
  },
  maxRows: {
    flag: "--max-rows <n>",
    help: "cut a result off after this many rows",
    kind: countFrom(1, CEILINGS.maxRows),
  },
  timeout: {
    flag: "--timeout <seconds>",
    help: "stop a statement after this long",
    kind: numberFrom(0.001, CEILINGS.timeoutMs / 1000),
  },
  maxChanges: { flag: "--max-changes <n>", help: "refuse an edit that changes more rows", kind: countFrom(1, 2e9) },
} satisfies Record<string, Setting>;

export type Key = keyof typeof TABLE;

/** What one source of settings says. */
export type Layer = { [K in Key]?: ReturnType<(typeof TABLE)[K]["kind"]["read"]> };

export const KEYS = Object.keys(TABLE) as Key[];

/** What a command line needs to declare each flag. */
export const FLAGS = KEYS.map((key) => ({
  key,
  syntax: TABLE[key].flag,
  help: TABLE[key].help,
  repeatable: isList(key),
}));

export function isKey(name: string): name is Key {
  return Object.hasOwn(TABLE, name);
}

export function isList(key: Key): boolean {
  return ([columns, tables, assignments] as unknown[]).includes(TABLE[key].kind);
}

export function flagOf(key: Key): string {
  return key === "settings" ? "--set" : `--${wordsOf(key).join("-")}`;
}

export function variableOf(key: Key): string {
  return `PGTALK_${wordsOf(key).join("_").toUpperCase()}`;
}

function wordsOf(key: Key): string[] {
  return key.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** Checks the values of one source. `place` tells the user where a bad one is. */
export function readLayer(given: (key: Key) => unknown, place: (key: Key) => string): Layer {
  const entries = KEYS.filter((key) => given(key) !== undefined).map((key) => {
    const { kind, secret }: Setting = TABLE[key];
    const value = kind.read(given(key));
    if (value !== undefined) return [key, value];
    const quoted = secret ? "" : `, not ${JSON.stringify(given(key))}`;
    throw new UsageError("invalid_setting", `${place(key)} must be ${kind.expects}${quoted}.`);
  });
  return Object.fromEntries(entries);
}
