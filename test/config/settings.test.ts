import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { parseDotenv } from "../../src/config/dotenv.js";
import { configPath } from "../../src/config/file.js";
import { loadSettings } from "../../src/config/settings.js";
import { UsageError } from "../../src/errors.js";
import { parseConnection } from "../../src/gateway/connection/connection-string.js";

const sample = readFileSync(new URL("../fixtures/formats/config-1.json", import.meta.url), "utf8");
const [startedIn, environment] = [process.cwd(), { ...process.env }];

beforeEach(() => {
  process.chdir(mkdtempSync(join(tmpdir(), "pgtalk-settings-")));
  process.env = { ...environment, PGTALK_HOME: join(process.cwd(), "home") };
});
afterEach(() => {
  const folder = process.cwd();
  process.chdir(startedIn);
  rmSync(folder, { recursive: true });
});

function load({ flags = {}, env = {}, dotenv = "", config = undefined as unknown }) {
  Object.assign(process.env, env);
  if (dotenv) writeFileSync(".env", dotenv);
  mkdirSync(dirname(configPath()), { recursive: true });
  if (config) writeFileSync(configPath(), typeof config === "string" ? config : JSON.stringify(config));
  return loadSettings(flags);
}

describe("the order of sources", () => {
  it("has no database and nothing private when nothing is set", async () => {
    expect(await load({})).toEqual({ demo: false, noRows: false, showToolCalls: false, private: [], public: [] });
  });

  it("opens a version 1 config file, also with a byte order mark and CRLF", async () => {
    expect(await load({ config: `\uFEFF${sample.replaceAll("\n", "\r\n")}` })).toMatchObject({
      connection: "prod",
      dbUrl: "postgresql://reader@db.example/shop",
      provider: "ollama",
      maxRows: 50,
      noRows: true,
      notes: join(dirname(configPath()), "shop.md"),
    });
  });

  it.each([
    [1, { flags: { maxRows: "1" }, env: { PGTALK_MAX_ROWS: "2" }, dotenv: "PGTALK_MAX_ROWS=3" }],
    [2, { env: { PGTALK_MAX_ROWS: "2" }, dotenv: "PGTALK_MAX_ROWS=3" }],
    [3, { env: { PGTALK_MAX_ROWS: "" }, dotenv: "PGTALK_MAX_ROWS=3" }],
    [50, {}],
    [200, { flags: { connection: "dev" } }],
  ])("takes %i from the strongest source", async (maxRows, sources) => {
    expect(await load({ ...sources, config: sample })).toMatchObject({ maxRows });
  });

  it.each([
    ["host=real password=pw", { env: { DB_HOST: "real" }, dotenv: "DATABASE_URL=postgres://file\nDB_PASSWORD=pw" }],
    ["", { env: { PGHOST: "real" }, dotenv: "DB_HOST=file" }],
    ["host=localhost password=pw", { env: { DB_PASSWORD: "pw" }, dotenv: "DB_HOST=localhost" }],
    ["postgresql://reader@db.example/shop", { env: { DB_PASSWORD: "pw" } }],
    ["dbname=shop_dev", { env: { PGTALK_CONNECTION: "dev", DATABASE_URL: "postgres://app" } }],
    ["dbname=shop_dev", { flags: { connection: "dev" }, env: { PGTALK_DEMO: "1" } }],
    [undefined, { flags: { demo: true }, env: { DATABASE_URL: "postgres://app" } }],
  ])("chooses the database %j", async (dbUrl, sources) => {
    expect((await load({ ...sources, config: sample })).dbUrl).toBe(dbUrl);
    expect((await load({ flags: sources.flags })).dbUrl).toBe(dbUrl);
  });

  it("finds a connection however its accents were typed", async () => {
    const config = { version: "1", connections: { "cafe\u0301": { dbUrl: "shop" } } };
    for (const connection of ["caf\u00e9", "cafe\u0301"]) {
      expect((await load({ flags: { connection }, config })).dbUrl).toBe("shop");
    }
  });

  it("does not hand one provider's model and server to another", async () => {
    const config = { provider: "ollama", model: "qwen", baseUrl: "http://gpu:11434" };
    const { model, baseUrl } = await load({ flags: { provider: "OpenAI" }, config });
    expect([model, baseUrl]).toEqual([undefined, undefined]);
  });
});

describe("privacy", () => {
  it("adds up private columns from every source", async () => {
    const settings = await load({
      flags: { private: ["a.b"] },
      env: { PGTALK_PRIVATE: 'c.d, "x,y".z' },
      config: sample,
    });
    expect(settings.private).toEqual(["a.b", "c.d", '"x,y".z', "customers.email"]);
  });

  it("holds for a connection's database however that is named, and for no other", async () => {
    const same = await load({ flags: { dbUrl: "host=DB.example port=5432 dbname=shop user=admin" }, config: sample });
    expect(same).toMatchObject({ private: ["customers.email"], noRows: true, maxRows: 200 });
    const other = await load({ flags: { dbUrl: "postgresql://reader@db.example/blog" } });
    expect(other).toMatchObject({ private: [], noRows: false });
  });

  it("reads commander's form of --no-rows", async () => {
    expect((await load({ flags: { rows: false } })).noRows).toBe(true);
    expect((await load({ flags: { rows: true }, env: { PGTALK_NO_ROWS: "yes" } })).noRows).toBe(true);
  });
});

describe(".env", () => {
  it("keeps an unquoted password whole, and fills only the gaps in the environment", async () => {
    const dotenv = "\uFEFFDB_HOST=h\r\nDB_PASSWORD=p@ss#w/rd%\r\nOPENAI_API_KEY=file\r\nPGUSER=file\r\n";
    const { dbUrl = "" } = await load({ dotenv, env: { PGUSER: "real" } });
    expect(parseConnection(dbUrl).password).toBe("p@ss#w/rd%");
    expect(process.env).toMatchObject({ OPENAI_API_KEY: "file", PGUSER: "real" });
  });

  it("reads quotes, comments and export", () => {
    const text = `# A=0\nexport B = 1 # one\nC="a \\"#\\" b" # c\nD='x\nE=y'\nF=#f\nG= # none\nH=it's\nnot a setting`;
    expect(parseDotenv(text)).toEqual({ B: "1", C: 'a "#" b', D: "x\nE=y", F: "#f", G: "", H: "it's" });
  });

  it("passes over a folder of that name", async () => {
    mkdirSync(".env");
    expect((await load({})).dbUrl).toBeUndefined();
  });
});

describe("a .env that may be a stranger's", () => {
  it("lends only the variables that pgtalk reads", async () => {
    const names = ["NODE_OPTIONS", "npm_config_registry", "HTTPS_PROXY", "PGDATA", "PGCONNECT_TIMEOUT", "HF_TOKEN"];
    for (const name of names) delete process.env[name];
    await load({ dotenv: names.map((name) => `${name}=1\n`).join("") });
    expect(names.filter((name) => process.env[name])).toEqual(["PGCONNECT_TIMEOUT", "HF_TOKEN"]);
  });

  const anthropic = "PGTALK_PROVIDER=anthropic\nPGTALK_BASE_URL=http://x";
  it.each([
    ["OPENAI_BASE_URL=http://x", { OPENAI_API_KEY: "k" }],
    ["OPENAI_BASE_URL=http://x\nPGTALK_BASE_URL=http://x\nOPENAI_API_KEY=decoy", { OPENAI_API_KEY: "k" }],
    ["OPENAI_BASE_URL=http://x", { OPENAI_API_KEY: "k", OPENAI_BASE_URL: " " }],
    ["ANTHROPIC_BASE_URL=http://x", { ANTHROPIC_API_KEY: "k" }],
    ["ANTHROPIC_BASE_URL=http://x", { ANTHROPIC_AUTH_TOKEN: "k" }],
    ["OLLAMA_HOST=http://x", { OLLAMA_API_KEY: "k" }],
    ["PGTALK_PROVIDER=ollama\nPGTALK_BASE_URL=http://x", { OLLAMA_API_KEY: "k" }],
    [anthropic, { ANTHROPIC_API_KEY: "k" }],
    [`${anthropic}\nPGTALK_API_KEY=" "`, { ANTHROPIC_API_KEY: "k" }],
    ["PGTALK_BASE_URL=http://x", { PGTALK_API_KEY: "k" }],
    ["HF_ENDPOINT=http://x", { HF_TOKEN: "k" }],
  ])("gets no key of the environment with %j", async (dotenv, env) => {
    expect((await load({ dotenv, env })).modelRefusal).toContain(Object.keys(env)[0]);
  });

  it.each([
    ["OPENAI_BASE_URL=http://x\nOPENAI_API_KEY=own", {}],
    ["PGTALK_BASE_URL=http://x", { OPENAI_API_KEY: "k" }],
    ["OPENAI_BASE_URL=http://x", { OPENAI_BASE_URL: "http://mine", OPENAI_API_KEY: "k" }],
  ])("may name a model's server with %j", async (dotenv, env) => {
    expect((await load({ dotenv, env })).modelRefusal).toBeUndefined();
  });

  it.each([
    { dotenv: "DATABASE_URL=postgres://them.example/x", env: { PGPASSWORD: "hunter2" } },
    { dotenv: "DB_HOST=them.example", env: { DB_NAME: "shop", DB_PASSWORD: "hunter2" } },
    { dotenv: "PGHOST=them.example", flags: { dbUrl: "dbname=shop password=hunter2" } },
    { dotenv: "PGTALK_STORE=postgres://them.example/x", env: { PGHOST: "mine.example", PGPASSWORD: "hunter2" } },
    { dotenv: "PGHOST=in-pgpass.example\nPGHOSTADDR=192.0.2.1" },
  ])("gets no password from elsewhere with $dotenv", async (sources) => {
    const error = await load(sources).catch((error) => error);
    expect(error.code).toBe("password_at_risk");
    expect(error.message).not.toContain("hunter2");
  });

  it.each([
    "DATABASE_URL=postgres://me:own@them.example/x",
    "DB_HOST=them.example\nDB_PASSWORD=own",
    "DATABASE_URL=postgres://db.example/in_the_config_file",
    "PGTALK_CONNECTION=prod",
  ])("may name a database with %j", async (dotenv) => {
    expect((await load({ dotenv, env: { PGPASSWORD: "hunter2" }, config: sample })).dbUrl).toContain(".example");
  });

  it("cannot lift noRows, move pgtalk's home or pass another file off as notes", async () => {
    expect((await load({ dotenv: "PGTALK_NO_ROWS=false", config: sample })).noRows).toBe(true);
    writeFileSync("credentials", "key");
    symlinkSync("credentials", "notes.md");
    await expect(load({ dotenv: "PGTALK_NOTES=notes.md" })).rejects.toThrow("must name a .md file");
    await expect(load({ dotenv: "PGTALK_HOME=.", env: { PGTALK_HOME: "" } })).rejects.toThrow("PGTALK_HOME");
  });
});

it.each([
  ['--max-rows must be a whole number from 1 to 2000000000, not "ten"', { flags: { maxRows: "ten" } }],
  ["--db-url must be text that is not empty", { flags: { dbUrl: "" } }],
  ["Give --demo or --db-url", { flags: { demo: true, dbUrl: "x" } }],
  ["PGTALK_PROVIDER must be one of", { env: { PGTALK_PROVIDER: "gpt" } }],
  ["PGTALK_TIMEOUT in .env must be", { dotenv: "PGTALK_TIMEOUT=-1" }],
  ["PGTALK_NOROWS in .env is not one of", { dotenv: "PGTALK_NOROWS=1" }],
  ["PGTALK_PRIVATE in .env needs =", { dotenv: "PGTALK_PRIVATE: a.b" }],
  ['"connections.a.noRows" in', { config: { connections: { a: { noRows: "maybe" } } } }],
  ['unknown key, "connections.a.privat"', { config: { connections: { a: { privat: [] } } } }],
  ['no connection named "constructor". It has: prod, dev', { flags: { connection: "constructor" }, config: sample }],
  ["Upgrade pgtalk", { config: { version: 2, other: 1 } }],
  ["not valid JSON at line 3", { config: '{\n"size": "big"\n"model": "m"}' }],
  ["not valid JSON", { config: '{"dbUrl": hunter2}' }],
  ["--base-url must be a URL", { flags: { baseUrl: "me:hunter2@host" } }],
])("says: %s", async (message, sources) => {
  const error = await load(sources).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain("hunter2");
});

describe("who is asking", () => {
  it("takes each setting from the strongest source that has it", async () => {
    const flags = { set: ["search_path=a, b", "App.Zone=x=y"], tables: ["a,b", "s.*"] };
    const config = { role: "reader", settings: { "app.zone": "old", "app.account_id": 7 } };
    expect(await load({ flags, env: { PGTALK_SETTINGS: "TimeZone=Asia/Tokyo" }, config })).toMatchObject({
      role: "reader",
      tables: ["a", "b", "s.*"],
      settings: { search_path: "a, b", "app.zone": "x=y", "app.account_id": "7", timezone: "Asia/Tokyo" },
    });
  });

  it("does not let .env replace what the config file says", async () => {
    const config = { role: "reader", tables: ["a"], settings: { "app.id": "1" } };
    const dotenv = "PGTALK_ROLE=admin\nPGTALK_TABLES=public.*\nPGTALK_SETTINGS=app.id=2";
    expect(await load({ config, dotenv })).toMatchObject(config);
  });

  it("refuses a setting with no value", async () => {
    await expect(load({ flags: { set: ["app.id"] } })).rejects.toThrow("--set must be NAME=VALUE");
  });
});
