import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { folder } from "../../src/files/folders.js";
import { openStore } from "../../src/store/open.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

const sample = readFileSync(new URL("../fixtures/formats/session-1.json", import.meta.url), "utf8");
const key = { database: "reader@db.example:5432/shop", name: "month end" };
const turn = (question: string, at = "2026-03-01T09:30:00.000Z") => ({ ...JSON.parse(sample).turn, question, at });

const root = () => folder("data", "sessions");
const allFiles = () =>
  readdirSync(root(), { recursive: true })
    .map((name) => join(root(), String(name)))
    .filter((path) => statSync(path).isFile());

// Each can empty its store, and swap the stored text of the turn that holds some words, behind the store's back.
const files = {
  kind: "JSON files",
  skip: false,
  create: async () => undefined,
  empty: async () => rmSync(root(), { recursive: true, force: true }),
  records: async () => allFiles().map((path) => readFileSync(path, "utf8")),
  async replace(_url, words, text) {
    for (const path of allFiles()) if (readFileSync(path, "utf8").includes(words)) writeFileSync(path, text);
  },
};
const postgres = {
  kind: "PostgreSQL",
  skip: lacksServer(),
  create: () => freshDatabase("SELECT"),
  empty: (url) => direct(url, "DROP SCHEMA IF EXISTS pgtalk CASCADE"),
  records: async (url) => (await direct(url, "SELECT record FROM pgtalk.turns")).flat(),
  replace: (url, words, text) => direct(url, `UPDATE pgtalk.turns SET record = $$${text}$$ WHERE record ~ '${words}'`),
};

for (const backing of [files, postgres]) {
  describe.skipIf(backing.skip)(`a store in ${backing.kind}`, () => {
    let url;
    let store;
    const questions = async (of = key) => (await store.load(of)).map((turn) => turn.question);
    beforeAll(async () => {
      url = await backing.create();
    });
    beforeEach(async () => {
      await backing.empty(url);
      store = await openStore(url);
    });
    afterEach(() => store.close());

    it("gives back every turn, in order, whatever the clock said", async () => {
      expect(await store.load(key)).toEqual([]);
      const turns = Array.from({ length: 60 }, (_, n) => turn(`q${n}`, new Date(1e12 - n).toISOString()));
      for (const each of turns) await store.append(key, each);
      expect(await store.load(key)).toEqual(turns);
    });

    it("opens a version 1 record", async () => {
      await store.append(key, turn("stand-in"));
      await backing.replace(url, "stand-in", sample);
      expect((await store.load(key))[0].results[0].cells).toEqual([["12345678901234567890.0123456789"]]);
    });

    it("keeps NUL and lone surrogates", async () => {
      await store.append(key, turn("a\0b\ud800 '\\u0000"));
      expect(await questions()).toEqual(["a\0b\ud800 '\\u0000"]);
    });

    it("keeps any name as a name", async () => {
      const long = Array.from({ length: 3000 }, (_, n) => n).join("é");
      const names = ["../x", "..", "/etc/x", "x", "X", "a/b", "a_b", "CON", "\0", "\ud800", "\ud801", long, `${long}!`];
      for (const name of names) await store.append({ database: "../..", name }, turn(name));
      for (const name of names) expect(await questions({ database: "../..", name })).toEqual([name]);
      expect((await store.list()).map(({ name }) => name).sort()).toEqual(names.sort());
      expect(await backing.records(url)).toHaveLength(names.length);
    });

    it("lists newest first, for one database or all, and deletes only what is named", async () => {
      const [other, elsewhere] = [
        { ...key, name: "other" },
        { ...key, database: "demo" },
      ];
      await store.append(key, turn("first", "2026-01-01T00:00:00.000Z"));
      await store.append(other, turn("second", "2026-01-02T00:00:00.000Z"));
      await store.append(elsewhere, turn("third", "2026-01-03T00:00:00.000Z"));
      await store.append(key, turn("fourth", "2026-01-04T00:00:00.000Z"));
      expect(await store.list(key.database)).toEqual([
        { ...key, turns: 2, at: "2026-01-04T00:00:00.000Z", lastQuestion: "fourth" },
        { ...other, turns: 1, at: "2026-01-02T00:00:00.000Z", lastQuestion: "second" },
      ]);
      expect([await store.delete(key), await store.delete(key)]).toEqual([true, false]);
      expect(await store.list()).toMatchObject([elsewhere, other]);
    });

    it("loses no turn when two chats start and save at once", async () => {
      await backing.empty(url);
      const numbered = (chat) => Array.from({ length: 15 }, (_, n) => chat + n);
      const talk = async (chat) => {
        const own = await openStore(url);
        for (const question of numbered(chat)) await own.append(key, turn(question));
        await own.close();
      };
      await Promise.all([talk("a"), talk("b")]);
      const saved = await questions();
      for (const chat of "ab") expect(saved.filter((question) => question[0] === chat)).toEqual(numbered(chat));
    });

    it("loses at most the turn being saved to a kill, and saves again at once", async () => {
      const saver = `
        const { openStore } = await import(${JSON.stringify(new URL("../../dist/store/open.js", import.meta.url))});
        const [url, key, turn] = JSON.parse(process.argv[1]);
        const store = await openStore(url ?? undefined);
        for (let n = 0; ; n++) {
          await store.append(key, { ...turn, question: String(n), answer: "x".repeat(2e6) });
          console.log(n);
        }`;
      const child = spawn(process.execPath, ["--input-type=module", "-e", saver, JSON.stringify([url, key, turn("")])]);
      let reported = "";
      child.stdout.on("data", (data) => {
        reported += data;
        if (reported.includes("2\n")) setTimeout(() => child.kill("SIGKILL"), 15);
      });
      await once(child, "close");
      await store.append(key, turn("after"));
      const saved = reported.trim().split("\n");
      expect(saved.length).toBeGreaterThan(2);
      expect((await questions()).filter((question) => question !== String(saved.length))).toEqual([...saved, "after"]);
    });

    it.each([
      ["session_damaged", sample.slice(0, 200)],
      ["session_damaged", ""],
      ["session_damaged", sample.replace('"cells": [[', '"cells": [3, [')],
      ["session_too_new", sample.replace('"version": 1', '"version": 2')],
    ])("reports %s, leaves the record alone, and still lists every session", async (code, text) => {
      await store.append({ ...key, name: "sound" }, turn("fine"));
      await store.append(key, turn("earlier"));
      await store.append(key, turn("victim"));
      await backing.replace(url, "victim", text);
      await expect(store.load(key)).rejects.toMatchObject({ name: "StorageError", code });
      expect(await store.list()).toMatchObject([
        { ...key, turns: 2, problem: expect.stringContaining("left as it is") },
        { name: "sound", lastQuestion: "fine" },
      ]);
      await store.append(key, turn("later"));
      expect(await backing.records(url)).toContain(text);
    });
  });
}

it.skipIf(process.platform === "win32")("keeps files private, and never rewrites one", async () => {
  await files.empty();
  const store = await openStore();
  await store.append(key, turn("one"));
  const [path] = allFiles();
  const { ino, mtimeMs, mode } = statSync(path);
  await store.append(key, turn("two"));
  expect(statSync(path)).toMatchObject({ ino, mtimeMs });
  expect([mode & 0o777, statSync(root()).mode & 0o777]).toEqual([0o600, 0o700]);
});
