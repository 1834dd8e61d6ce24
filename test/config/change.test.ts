import { expect, it } from "vitest";
import { allValues, getValue, setValue, unsetValue } from "../../src/config/change.js";
import { type Config, readConfig, writeConfig } from "../../src/config/file.js";

const empty = (): Config => ({ general: {}, connections: new Map() });

it("keeps typed values through the file, for a connection of any name", async () => {
  const config = empty();
  setValue(config, "max-rows", ["50"]);
  setValue(config, "connections.eu.prod.private", ["a.b", "c.d"]);
  setValue(config, "connections.__proto__.noRows", ["yes"]);
  await writeConfig(config);
  expect(allValues(await readConfig())).toEqual([
    ["maxRows", 50],
    ["connections.eu.prod.private", ["a.b", "c.d"]],
    ["connections.__proto__.noRows", true],
  ]);
});

it("shows no password or key", () => {
  const config = empty();
  setValue(config, "store", ["host=db password=hunter2"]);
  setValue(config, "baseUrl", ["https://me:hunter2@gpu/v1?key=hunter2"]);
  expect([getValue(config, "store"), getValue(config, "baseUrl")]).toEqual(["host=db", "https://gpu/v1"]);
});

it("leaves no default that names a removed connection", () => {
  const config = empty();
  setValue(config, "connections.a.dbUrl", ["shop"]);
  setValue(config, "connection", ["a"]);
  unsetValue(config, "connections.a");
  expect(config).toEqual(empty());
});

it.each([
  ["apiKey", ["sk-1"], "never stores an API key"],
  ["rows", ["1"], '"rows" is not a setting'],
  ["maxRows", ["many"], "maxRows must be a whole number"],
  ["model", ["a", "b"], "takes one value"],
  ["connection", ["none"], 'no connection named "none"'],
])("refuses %s %j, and changes nothing", (key, words, message) => {
  const config = empty();
  expect(() => setValue(config, key, words)).toThrow(message);
  expect(config).toEqual(empty());
});
