import { readFileSync, rmSync } from "node:fs";
import { afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { writePrivate } from "../../src/files/files.js";
import { folder } from "../../src/files/folders.js";
import { journalsOf, openStore } from "../../src/store/open.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

const entry = (n: number, state = "applied") => ({
  id: n.toString(16).padStart(8, "0"),
  at: new Date(1e12 + n).toISOString(),
  state,
});

async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}
const headersOf = async (journal, id?: string) =>
  (await all<any>(journal.headers(id))).map(({ text }) => JSON.parse(text));

beforeEach(() => rmSync(folder("data"), { recursive: true, force: true }));

for (const kind of ["files", "PostgreSQL"]) {
  describe.skipIf(kind !== "files" && lacksServer())(`a journal in ${kind}`, () => {
    let url;
    let store;
    let journal;
    beforeAll(async () => {
      if (kind !== "files") url = await freshDatabase("SELECT");
    });
    beforeEach(async () => {
      if (url) await direct(url, "DROP SCHEMA IF EXISTS pgtalk CASCADE");
      store = await openStore(url);
      journal = store.journal;
    });
    afterEach(() => store.close());

    it("lists headers newest first or by id, apart from proposals and from bodies with no header", async () => {
      const entries = Array.from({ length: 55 }, (_, n) => entry(55 - n));
      await Promise.all(entries.map((each) => journal.writeHeader(each)));
      await journal.writeBody(entry(99), ["orphan"]);
      await store.proposals.writeHeader(entry(98));
      expect(await headersOf(journal)).toEqual(entries);
      expect(await all(journal.headers(entry(7).id))).toMatchObject([{ id: entry(7).id, at: entry(7).at }]);
      expect(await headersOf(journal, "../*")).toEqual([]);
      expect(await headersOf(store.proposals)).toEqual([entry(98)]);
    });

    it("lists only those before an entry, or only those with a body", async () => {
      for (const n of [1, 2, 3]) await journal.writeHeader(entry(n));
      for (const n of [1, 3]) await journal.writeBody(entry(n), ["line"]);
      const listed = async (filter) => (await all<any>(journal.headers(undefined, filter))).map(({ id }) => id);
      expect(await listed({ before: entry(3) })).toEqual([entry(2).id, entry(1).id]);
      expect(await listed({ hasBody: true })).toEqual([entry(3).id, entry(1).id]);
    });

    it("does not put an old state over a newer one", async () => {
      await journal.writeHeader(entry(1, "undone"));
      await journal.writeHeader(entry(1, "applied"), "applying");
      await journal.writeHeader(entry(2, "applied"), "applying");
      expect(await headersOf(journal)).toEqual([entry(1, "undone")]);
      await journal.writeHeader(entry(1, "applied"), "undone");
      expect(await headersOf(journal)).toEqual([entry(1, "applied")]);
    });

    it.each([[[]], [["", "a\rb\u2028c", "é😀".repeat(200_000), "", "last"]]])(
      "gives a body back: %#",
      async (lines) => {
        await journal.writeBody(entry(1), lines);
        expect(await all(journal.readBody(entry(1)))).toEqual(lines);
        await journal.deleteBody(entry(1));
        await expect(all(journal.readBody(entry(1)))).rejects.toMatchObject({ code: "journal_unreadable" });
      },
    );

    it("keeps nothing of a body whose source fails, and passes that error on", async () => {
      const fault = new Error("the edit failed");
      async function* lines() {
        yield "x".repeat(300_000);
        throw fault;
      }
      await expect(journal.writeBody(entry(1), lines())).rejects.toBe(fault);
      await expect(all(journal.readBody(entry(1)))).rejects.toMatchObject({ code: "journal_unreadable" });
    });

    it("finds and updates a version 1 entry in this machine's files, in its place among the others", async () => {
      const old = JSON.parse(readFileSync("test/fixtures/formats/journal-1.json", "utf8"));
      const path = folder("data", "journal", `${old.at.replace(/[-:.]/g, "")}-${old.id}.json`);
      await writePrivate(path, JSON.stringify(old));
      const later = { ...entry(2), at: "2999-01-01T00:00:00.000Z" };
      for (const each of [entry(1), later]) await journal.writeHeader(each);
      expect(await headersOf(journal)).toEqual([later, old, entry(1)]);
      await journal.writeHeader({ ...old, state: "undone" }, old.state);
      expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({ ...old, state: "undone" });
    });
  });
}

it("keeps the journal in files beside a SessionStore of the caller's own", () => {
  const own: any = { load: async () => [], journal: "its own business" };
  expect(journalsOf(own).journal.place).toBe(folder("data", "journal"));
});

it.skipIf(lacksServer())("adds to a store that has sessions alone, which meanwhile serves other roles", async () => {
  const url = await freshDatabase("SELECT");
  const role = `${new URL(url).pathname.slice(1)}_member`;
  const key = { database: "shop", name: "kept" };
  const { turn } = JSON.parse(readFileSync("test/fixtures/formats/session-1.json", "utf8"));
  await (await openStore(url)).close();
  await direct(
    url,
    `DROP TABLE pgtalk.journal, pgtalk.journal_bodies, pgtalk.proposals, pgtalk.proposals_bodies;
     CREATE ROLE ${role} LOGIN PASSWORD 'member'; GRANT USAGE ON SCHEMA pgtalk TO ${role}; GRANT ALL ON pgtalk.turns TO ${role}`,
  );
  const member = await openStore(Object.assign(new URL(url), { username: role, password: "member" }).href);
  onTestFinished(async () => {
    await member.close();
    await direct(url, `DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });
  await member.append(key, turn);
  expect(await headersOf(member.journal)).toEqual([]);
  await expect(member.journal.writeBody(entry(1), [])).rejects.toThrow(/nothing was changed.*the store's owner/);

  const owner = await openStore(url);
  onTestFinished(() => owner.close());
  await owner.journal.writeHeader(entry(1));
  expect([await owner.load(key), await headersOf(owner.journal)]).toEqual([[turn], [entry(1)]]);
});
