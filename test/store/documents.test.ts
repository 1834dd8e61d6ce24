import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { folder } from "../../src/files/folders.js";
import { documentsOf, openStore } from "../../src/store/open.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

const url = lacksServer() ? "" : await freshDatabase("SELECT");
const root = folder("data", "documents");
const paths = () =>
  readdirSync(root, { recursive: true })
    .filter((name) => String(name).endsWith(".json"))
    .map((name) => join(root, String(name)));

const files = {
  kind: "files",
  url: undefined,
  records: async () => paths().map((path) => readFileSync(path, "utf8")),
  async damage(words) {
    for (const path of paths()) if (readFileSync(path, "utf8").includes(words)) writeFileSync(path, "{");
  },
};
const postgres = {
  kind: "PostgreSQL",
  url,
  records: async () => (await direct(url, "SELECT record FROM pgtalk.server_documents")).flat(),
  damage: (words) => direct(url, `UPDATE pgtalk.server_documents SET record = '{' WHERE record ~ '${words}'`),
};

for (const backing of [files, postgres]) {
  describe.skipIf(backing.url === "")(`documents in ${backing.kind}`, () => {
    const key = (scope, name = "one") => ({ kind: "note", scope, name });
    let stores;
    let documents;
    beforeAll(async () => {
      stores = await Promise.all([openStore(backing.url), openStore(backing.url)]);
      documents = documentsOf(stores[0]);
    });
    afterAll(() => Promise.all(stores.map((store) => store.close())));

    it("keeps any value under any name, apart from other scopes and kinds", async () => {
      expect(documents.shared).toBe(backing === postgres);
      const names = ["../x", "x", "X", "\0", "\ud800", "é".repeat(5000)];
      for (const name of names) await documents.put(key("..", name), { name });
      await documents.put({ ...key("..", "x"), kind: "other" }, null);
      for (const name of names) expect(await documents.get(key("..", name))).toEqual({ name });
      expect((await documents.list(key(".."))).map(({ name }) => name).sort()).toEqual(names.sort());
      expect(await documents.list(key("."))).toEqual([]);
      expect([await documents.delete(key("..", "x")), await documents.delete(key("..", "x"))]).toEqual([true, false]);
      expect(await documents.get({ ...key("..", "x"), kind: "other" })).toBe(null);
    });

    it("keeps a value past the limit on a result", async () => {
      await documents.put(key("large"), "x".repeat(17 * 2 ** 20));
      expect((await documents.get(key("large"))).length).toBe(17 * 2 ** 20);
      await documents.delete(key("large"));
    });

    it("loses no update among many at once, and writes nothing if the change throws", async () => {
      const add = (_, n) => stores[n % 2].documents.update(key("count"), (old = 0) => old + 1);
      expect(new Set(await Promise.all(Array.from({ length: 20 }, add))).size).toBe(20);
      const refusal = new RangeError("no");
      const refuse = () => {
        throw refusal;
      };
      await expect(documents.update(key("count"), refuse)).rejects.toBe(refusal);
      expect(await documents.get(key("count"))).toBe(20);
      await documents.update(key("count"), () => undefined);
      expect(await documents.list(key("count"))).toEqual([]);
    });

    it("hides what has expired, and a sweep removes only that", async () => {
      for (const name of ["gone", "renewed"]) await documents.put(key("expiry", name), `${name}!`, { ttlMs: -1 });
      expect(await documents.get(key("expiry", "gone"))).toBeUndefined();
      await documents.update(key("expiry", "renewed"), (old) => old ?? "fresh", { ttlMs: 60_000 });
      expect((await backing.records()).join()).toContain("gone!");
      await documents.sweep();
      expect((await backing.records()).join()).not.toContain("gone!");
      expect(await documents.list(key("expiry"))).toMatchObject([{ name: "renewed", value: "fresh" }]);
    });

    it("leaves a newer or a damaged one alone, and lists the rest", async () => {
      await documents.put({ ...key("faults", "newer"), version: 2 }, 1);
      await documents.put(key("faults", "damaged"), "victim");
      await documents.put(key("faults", "sound"), 1);
      await backing.damage("victim");
      await expect(documents.update(key("faults", "newer"), () => 2)).rejects.toMatchObject({
        code: "document_too_new",
      });
      await expect(documents.get(key("faults", "damaged"))).rejects.toMatchObject({ code: "document_damaged" });
      const problems = [];
      expect(await documents.list(key("faults"), (text) => problems.push(text))).toMatchObject([{ name: "sound" }]);
      expect(problems).toHaveLength(2);
      expect(await documents.delete(key("faults", "damaged"))).toBe(true);
    });
  });
}

it.skipIf(!url)("adds its tables to an older store, and a grant on all of them opens only the reports", async () => {
  const role = `${new URL(url).pathname.slice(1)}_member`;
  const [secret, report] = ["key", "report"].map((kind) => ({ kind, scope: "", name: "a" }));
  await direct(url, "DROP TABLE IF EXISTS pgtalk.documents, pgtalk.server_documents");
  const owner = await openStore(url);
  await direct(
    url,
    `CREATE ROLE ${role} LOGIN PASSWORD 'member'; GRANT USAGE ON SCHEMA pgtalk TO ${role};
     GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgtalk TO ${role}`,
  );
  const member = await openStore(Object.assign(new URL(url), { username: role, password: "member" }).href);
  onTestFinished(async () => {
    await Promise.all([member.close(), owner.close()]);
    await direct(url, `DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });
  for (const key of [secret, report]) await owner.documents.put(key, "kept");
  expect(await member.documents.get(report)).toBe("kept");
  await expect(member.documents.get(secret)).rejects.toThrow(/Only its owner/);
  expect(await direct(url, `SET ROLE ${role}; TABLE pgtalk.server_documents`)).toEqual([]);
  await expect(member.documents.put(secret, "mine")).rejects.toThrow(/Only its owner/);
});
