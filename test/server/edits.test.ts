import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import pg from "pg";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { Caller } from "../../src/app/caller.js";
import { applyProposal, propose as proposeAs, showProposal } from "../../src/app/review/proposals.js";
import { Reviewer } from "../../src/app/review/reviewer.js";
import { parseEntry } from "../../src/edit/entry.js";
import { parseProposal, readStoredPreview } from "../../src/edit/proposal.js";
import { connect, edit, history, openStore } from "../../src/index.js";
import { MAIN } from "../cli/pgtalk.js";
import { liveTeam, ROLES } from "../support/live-team.js";
import { clientOf, testServer } from "../support/serve.js";
import { direct } from "../support/server.js";
import { lacksCluster, logIn, passwordOf } from "../support/team.js";

const MORE = `
  CREATE TABLE remarks (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, text text);
  CREATE POLICY by_order ON remarks USING (EXISTS (SELECT FROM orders o WHERE o.id = remarks.order_id));
  CREATE TABLE tickets (id int PRIMARY KEY, owner text, text text, is_sealed boolean DEFAULT false);
  CREATE POLICY own ON tickets USING (owner = current_user);
  CREATE POLICY leads ON tickets TO lead USING (true);
  CREATE POLICY unsealed ON tickets AS RESTRICTIVE FOR SELECT TO lead USING (NOT is_sealed);
  ALTER TABLE remarks ENABLE ROW LEVEL SECURITY;
  ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
  INSERT INTO holds VALUES (4, 9, 'fraud check');
  INSERT INTO remarks VALUES (1, 7, 'left at the door'), (2, 11, 'misfiled');
  INSERT INTO tickets VALUES (1, 'support', 'plain', false), (2, 'support', 'sealed', true), (3, 'support', 'passed on', false);

  CREATE TABLE notes (text text);
  CREATE TABLE rates (id int PRIMARY KEY, rate int);
  CREATE TABLE rate_log (id serial, line text);
  CREATE FUNCTION log_rate() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN INSERT INTO rate_log (line) VALUES ('for the board'); RETURN NULL; END $$;
  CREATE TRIGGER log_rate AFTER UPDATE ON rates FOR EACH ROW EXECUTE FUNCTION log_rate();
  INSERT INTO rates VALUES (1, 10), (2, 20);
  GRANT ALL ON remarks, tickets, notes, rates TO live_app;
  CREATE FUNCTION email_of(int) RETURNS text LANGUAGE sql AS 'SELECT email FROM customers WHERE id = $1';
  CREATE FUNCTION contact(rates) RETURNS text LANGUAGE sql AS 'SELECT email_of($1.id)';
  CREATE OPERATOR @@@@ (RIGHTARG = int, FUNCTION = email_of);
  CREATE TYPE card AS (email text);
  CREATE FUNCTION card_of(int) RETURNS card LANGUAGE sql AS 'SELECT email_of($1)';
  CREATE CAST (int AS card) WITH FUNCTION card_of(int);
  GRANT SELECT ON rate_log TO admin;
  GRANT USAGE ON SCHEMA auth TO admin;
  GRANT SELECT ON auth.users TO admin;`;

describe.skipIf(lacksCluster())("edits on the server", () => {
  let url: string;
  let server;
  let support, lead, south, auditor, clerk, admin;
  const replies: unknown[] = [];

  beforeAll(async () => {
    url = await liveTeam(MORE);
    const script = () => replies.shift();
    server = await testServer(url, { login: "postgres", store: url, allowEdits: true, approval: true, script });
    [support, lead, south, auditor, clerk, admin] = await Promise.all(ROLES.map((role) => logIn(server, role)));
  });

  const value = async (sql: string) => (await direct(url, sql))[0]?.[0];
  const outcome = ({ status, body }) => [status, body.error?.code];
  async function propose(client, sql: string): Promise<string> {
    const { status, body } = await client.post("/api/proposals", { sql });
    expect([status, body.error]).toEqual([200, undefined]);
    return body.id;
  }
  async function applied(author, applier, sql: string): Promise<string> {
    const { body } = await applier.post(`/api/proposals/${await propose(author, sql)}/apply`);
    expect(body).toMatchObject({ applied: true });
    return body.undoId;
  }
  /** Every route that takes the id answers as if there were none, and no list has it. */
  async function expectHidden(client, id: string) {
    const gets = [`proposals/${id}`, `edits/${id}`].map((path) => client.get(`/api/${path}`));
    const posts = ["apply", "reject"].map((verb) => `proposals/${id}/${verb}`);
    posts.push(...["undo", "undo/preview", "undo/sql"].map((verb) => `edits/${id}/${verb}`));
    const all = await Promise.all([...gets, ...posts.map((path) => client.post(`/api/${path}`))]);
    expect(all.map(({ status }) => status)).toEqual(all.map(() => 404));
    for (const list of ["proposals", "edits", "undo-requests"]) {
      const { status, body } = await client.get(`/api/${list}?limit=3`);
      expect([status, body.warnings]).toEqual([200, []]);
      expect(JSON.stringify(body)).not.toContain(id);
    }
  }

  it("takes up an undo request of format 1", async () => {
    const id = await applied(support, lead, "INSERT INTO notes VALUES ('to be taken back')");
    const store = await openStore(url);
    onTestFinished(() => store.close());
    const sample = JSON.parse(readFileSync("test/fixtures/formats/undo-request-1.json", "utf8"));
    await store.documents.put({ kind: "undo-request", scope: "", name: id }, sample);
    expect(outcome(await support.post(`/api/edits/${id}/undo`))).toEqual([403, "own_undo_request"]);
    expect((await lead.post(`/api/edits/${id}/undo`)).body).toMatchObject({ applied: true });
    const { undone } = (await lead.get(`/api/edits/${id}`)).body;
    expect(undone).toMatchObject({ requestedBy: { name: "support" }, reason: "The wrong rate" });
  });

  it("takes two people to apply an edit and two to undo it, and records who did what", async () => {
    const sql = "-- They moved\nUPDATE customers SET country = 'Peru' WHERE id = 2";
    const { body: proposal } = await support.post("/api/proposals", { sql });
    const { id } = proposal;
    expect(proposal.preview.changes).toMatchObject([
      { table: "customers", rows: [{ before: { country: "Chile" }, after: { country: "Peru" } }] },
      { table: "audit_log", cause: "trigger" },
    ]);
    const sequence = await value("SELECT last_value FROM audit_log_id_seq");
    expect((await lead.get(`/api/proposals/${id}`)).body).toMatchObject({ preview: proposal.preview, refusals: {} });
    expect((await auditor.get(`/api/proposals/${id}`)).body.preview).toEqual(proposal.preview);
    expect(await value("SELECT last_value FROM audit_log_id_seq")).toBe(sequence);

    expect(outcome(await support.post(`/api/proposals/${id}/apply`))).toEqual([403, "own_proposal"]);
    expect(outcome(await auditor.post(`/api/proposals/${id}/apply`))).toEqual([403, "permission_denied"]);
    expect(outcome(await auditor.post(`/api/proposals/${id}/reject`))).toEqual([403, "permission_denied"]);
    expect(outcome(await lead.post(`/api/edits/${id}/undo`))).toEqual([409, "nothing_to_undo"]);
    const { undoId } = (await lead.post(`/api/proposals/${id}/apply`)).body;
    expect(outcome(await admin.post(`/api/proposals/${id}/apply`))).toEqual([409, "already_applied"]);
    expect((await lead.get("/api/proposals?state=waiting")).body.proposals).toEqual([]);

    expect(await lead.post(`/api/edits/${id}/undo`, { reason: "Wrong customer" })).toMatchObject({
      status: 202,
      body: { applied: false },
    });
    expect(outcome(await lead.post(`/api/edits/${undoId}/undo`))).toEqual([403, "own_undo_request"]);
    expect(outcome(await auditor.post(`/api/edits/${undoId}/undo`))).toEqual([403, "permission_denied"]);
    expect((await support.get("/api/undo-requests")).body.edits).toMatchObject([{ id: undoId }]);
    expect((await support.post(`/api/edits/${undoId}/undo/sql`)).body.sql).toContain("'Chile'");
    expect(await value("SELECT country FROM customers WHERE id = 2")).toBe("Peru");
    expect((await support.post(`/api/edits/${undoId}/undo`)).status).toBe(200);
    expect(await value("SELECT country FROM customers WHERE id = 2")).toBe("Chile");
    expect(outcome(await admin.post(`/api/edits/${undoId}/undo`))).toEqual([409, "already_undone"]);
    expect((await auditor.get("/api/edits")).body.edits[0]).toMatchObject({
      id: undoId,
      state: "undone",
      instruction: sql,
      proposal: { id, by: { name: "support" } },
      appliedBy: { name: "lead", role: "lead" },
      undone: { by: { name: "support" }, requestedBy: { name: "lead" }, reason: "Wrong customer" },
    });
  });

  it("closes a proposal with a reason, and lets an undo be declined", async () => {
    const sql = "UPDATE products SET name = 'Lantern' WHERE id = 1";
    const [first, second] = [await propose(support, sql), await propose(support, sql)];
    await lead.post(`/api/proposals/${first}/reject`, { reason: "Not yet" });
    await support.post(`/api/proposals/${second}/reject`);
    expect((await support.get("/api/proposals?state=rejected")).body.proposals).toMatchObject([
      { state: "withdrawn" },
      { state: "rejected", closed: { by: { name: "lead" }, reason: "Not yet" } },
    ]);
    expect(outcome(await lead.post(`/api/proposals/${first}/apply`))).toEqual([409, "proposal_withdrawn"]);
    await expectHidden(clerk, first);

    const id = await applied(support, lead, sql);
    await support.post(`/api/edits/${id}/undo`);
    expect((await auditor.delete(`/api/edits/${id}/undo`)).status).toBe(403);
    expect((await lead.delete(`/api/edits/${id}/undo`)).status).toBe(200);
    expect((await lead.post(`/api/edits/${id}/undo`)).status).toBe(202);

    // A damaged entry is left out with a warning, and does not fail the list.
    await direct(url, `UPDATE pgtalk.journal SET header = '[' || header || ']' WHERE id = '${id}'`);
    const listed = await support.get("/api/undo-requests");
    await direct(url, `UPDATE pgtalk.journal SET header = btrim(header, '[]') WHERE id = '${id}'`);
    expect(listed.body).toEqual({ edits: [], warnings: [expect.stringContaining(id)] });
  });

  it("says why nothing was proposed or applied", async () => {
    const sent = (body) => support.post("/api/proposals", body).then(outcome);
    expect(await sent({ sql: "DELETE FROM customers WHERE id = 1" })).toEqual([422, "no_changes"]);
    expect(await sent({ sql: "UPDATE products SET price_cents = -1 WHERE id = 1" })).toEqual([400, "sql_error"]);
    expect(await sent({ sql: "DELETE FROM holds" })).toEqual([400, "unscoped_write"]);
    expect(await sent({})).toEqual([400, "invalid_request"]);
    expect(outcome(await lead.get("/api/edits?after=yesterday"))).toEqual([400, "invalid_option"]);
    const id = await propose(support, "UPDATE holds SET note = 'seen' WHERE id = 3");
    await direct(url, "UPDATE holds SET note = 'changed' WHERE id = 3");
    expect(outcome(await lead.post(`/api/proposals/${id}/apply`))).toEqual([409, "edit_conflict"]);
  });

  it("refuses every route without --allow-edits", async () => {
    const reading = await testServer(url, { store: url });
    const { paths } = (await reading.get("/api/openapi.json")).body;
    const routes = Object.keys(paths).filter((path) => /proposals|edits|undo/.test(path));
    const calls = routes.flatMap((path) =>
      Object.keys(paths[path]).map((method) => reading[method](path.replace("{id}", "0"))),
    );
    expect((await Promise.all(calls)).map(outcome)).toEqual(Array(12).fill([403, "edits_disabled"]));
  });

  it("hides an edit from another tenant and from a role with fewer columns, though they can read its log", async () => {
    const id = await propose(support, "DELETE FROM customers WHERE email = 'c4@example.com'");
    await Promise.all([south, clerk].map((client) => expectHidden(client, id)));
    const { undoId } = (await lead.post(`/api/proposals/${id}/apply`)).body;
    await lead.post(`/api/edits/${undoId}/undo`);
    await Promise.all([expectHidden(south, id), expectHidden(south, undoId), expectHidden(clerk, undoId)]);
    const { changes } = (await auditor.get(`/api/edits/${undoId}`)).body;
    expect(changes[0]).toMatchObject({
      table: "customers",
      rows: [{ before: { email: "c4@example.com" }, after: null }],
    });
    expect(changes).toContainEqual(expect.objectContaining({ table: "orders", cause: "cascade", count: 5 }));
  });

  it("hides a row that moves between tenants from both", async () => {
    const id = await propose(admin, "UPDATE customers SET account_id = 2 WHERE id = 42");
    for (const client of [lead, south]) expect((await client.get(`/api/proposals/${id}`)).status).toBe(404);
  });

  it("judges a deleted row whose policy looks for its deleted parent", async () => {
    const id = await applied(support, lead, "DELETE FROM orders WHERE id = 7");
    await direct(url, "GRANT SELECT ON remarks TO auditor");
    expect(JSON.stringify((await auditor.get(`/api/edits/${id}`)).body.changes)).toContain("left at the door");
    await expectHidden(south, id);
  });

  it("lets a row be moved under a parent that the same edit inserts", async () => {
    const sql = `INSERT INTO orders VALUES (900, 1, 2, 'open', 1, '2025-01-01Z'); UPDATE remarks SET order_id = 900 WHERE id = 2`;
    const id = await propose(support, sql);
    expect((await south.get(`/api/proposals/${id}`)).status).toBe(404);
    expect((await lead.post(`/api/proposals/${id}/apply`)).status).toBe(200);
  });

  it("follows policies by role, restrictive ones too, as they are now", async () => {
    const sealed = await propose(support, "DELETE FROM tickets WHERE id = 2");
    await expectHidden(lead, sealed);
    const id = await applied(support, lead, "UPDATE tickets SET text = 'their card ends in 4242' WHERE id = 3");
    await expectHidden(south, id);
    await direct(url, "UPDATE tickets SET owner = 'south' WHERE id = 3");
    const { body } = await support.get(`/api/edits/${id}`);
    expect(body).toMatchObject({ withheld: expect.any(String), appliedBy: { name: "lead" } });
    expect(JSON.stringify([body, (await support.get("/api/proposals")).body])).not.toMatch(/4242|passed on/);
    expect(outcome(await support.post(`/api/edits/${id}/undo/sql`))).toEqual([403, "edit_withheld"]);
  });

  it("does not show what a statement copies from rows that the caller cannot read", async () => {
    const copy = (from: string) => `UPDATE holds SET note = (SELECT email FROM ${from} WHERE id = 2) WHERE id = 1`;
    await expectHidden(lead, await propose(admin, copy("auth.users")));

    const id = await propose(support, copy("customers"));
    const seen = [await south.get(`/api/proposals/${id}`), await south.get("/api/proposals")];
    expect(seen[0].body.withheld).toBeDefined();
    expect(JSON.stringify(seen)).not.toMatch(/c2@example|SELECT email/);
    for (const verb of ["apply", "reject"])
      expect(outcome(await south.post(`/api/proposals/${id}/${verb}`))).toEqual([403, "edit_withheld"]);
    expect((await lead.get(`/api/proposals/${id}`)).body.preview.changes[0].rows[0].after.note).toBe("c2@example.com");
    expect((await lead.post(`/api/proposals/${id}/apply`)).status).toBe(200);
    expect((await south.get(`/api/edits/${id}`)).body).toMatchObject({
      statements: [],
      instruction: "",
      changes: [{ count: 1 }],
    });
    expect((await south.post(`/api/edits/${id}/undo/sql`)).body.sql).not.toContain("SELECT email");
  });

  async function expectCopyHidden(value: string) {
    const id = await propose(support, `INSERT INTO notes SELECT ${value} FROM rates r WHERE r.id = 2`);
    const seenBy = async (person) => JSON.stringify((await person.get(`/api/proposals/${id}`)).body);
    expect(await seenBy(lead)).toContain("c2@example.com");
    expect(await seenBy(south)).not.toContain("c2@example.com");
    await support.post(`/api/proposals/${id}/reject`);
  }

  it.each([
    "email_of(2)",
    "(2).email_of",
    "r.contact",
    "@@@@ 2",
    "r.id::card",
    "table_to_xml('customers', true, true, '')",
  ])("does not show what %s copies either", expectCopyHidden);

  it("does not show what a cast copies that the statement does not write out", async () => {
    await direct(url, "CREATE CAST (rates AS text) WITH FUNCTION contact(rates) AS ASSIGNMENT");
    await expectCopyHidden("r").finally(() => direct(url, "DROP CAST (rates AS text)"));
  });

  it("only counts a log that the caller cannot read, whichever of the two people can", async () => {
    for (const [author, applier, id] of [
      [support, admin, 1],
      [admin, support, 2],
    ]) {
      const proposal = await propose(author, `UPDATE rates SET rate = rate + 1 WHERE id = ${id}`);
      const seen = [
        await support.get(`/api/proposals/${proposal}`),
        await applier.post(`/api/proposals/${proposal}/apply`),
      ];
      expect(seen[1].status).toBe(200);
      const { body } = await support.get(`/api/edits/${proposal}`);
      expect(body.changes).toMatchObject([{ rows: [{}] }, { table: "rate_log", count: 1, rows: [] }]);
      expect(JSON.stringify([seen[0], body])).not.toContain("for the board");
    }
  });

  it("withholds the rows of a table that --tables leaves out", async () => {
    const narrow = await testServer(url, { store: url, allowEdits: true, options: { tables: ["orders"] } });
    const { body } = await narrow.post("/api/proposals", { sql: "UPDATE orders SET state = 'canceled' WHERE id = 9" });
    const done = await narrow.post(`/api/proposals/${body.id}/apply`);
    const path = `/api/edits/${done.body.undoId}`;
    const seen = [
      body,
      done,
      await narrow.get(path),
      await narrow.post(`${path}/undo/preview`),
      await narrow.post(`${path}/undo/sql`),
    ];
    seen.push(await narrow.post(`${path}/undo`));
    expect(body.preview.changes[1]).toMatchObject({ table: "holds", count: 1, withheld: true });
    expect(JSON.stringify(seen)).not.toContain("fraud");
    expect(await value("SELECT note FROM holds WHERE id = 4")).toBe("fraud check");
    await expectHidden(narrow, await propose(support, "UPDATE products SET name = 'Mat' WHERE id = 5"));
  });

  it("applies a model's plan with a gap only for someone who accepts it, and keeps the model's words to who may read them", async () => {
    replies.push(
      { sql: "UPDATE customers SET nickname = 'Six' WHERE email = 'c6@example.com'" },
      { sql: "UPDATE products SET name = 'Stool' WHERE id = 3" },
      "I could not change c6@example.com.",
      "I could not change c6@example.com.",
    );
    const headers = { accept: "text/event-stream" };
    const { body: stream } = await support.post(
      "/api/proposals",
      { instruction: "rename both", session: "renames" },
      { headers },
    );
    replies.length = 0;
    const events = [...stream.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
    const { id, type, preview } = events.at(-1);
    expect([type, events.some((event) => event.type === "query")]).toEqual(["proposal", true]);
    expect(preview).toMatchObject({
      gaps: [expect.stringContaining("c6@")],
      modelWords: expect.stringContaining("c6@"),
    });
    expect((await support.get("/api/sessions/renames")).body.turns).toMatchObject([{ kind: "edit", proposalId: id }]);
    expect((await admin.get(`/api/proposals/${id}`)).body.preview).toEqual(preview);

    expect(outcome(await south.post(`/api/proposals/${id}/apply`))).toEqual([409, "gap_not_accepted"]);
    const seen = [await south.get(`/api/proposals/${id}`), await south.get("/api/proposals")];
    seen.push(await south.post(`/api/proposals/${id}/apply`, { acceptGaps: true }));
    expect(seen[2].body.answer).toMatch(/^Applied in part/);
    expect(JSON.stringify(seen)).not.toContain("c6@");
  });

  it("shows what cannot be traced to rows only to a role with all the grants that the author had", async () => {
    await direct(url, "CREATE DATABASE plain");
    const plain = Object.assign(new URL(url), { pathname: "/plain" }).href;
    await direct(
      plain,
      `CREATE TABLE shared (id int PRIMARY KEY); CREATE TABLE salaries (id int PRIMARY KEY, pay int);
       GRANT ALL ON shared TO support, lead, clerk; GRANT ALL ON salaries TO support, lead; GRANT SELECT (id) ON salaries TO clerk`,
    );
    const other = await testServer(plain, {
      login: "postgres",
      store: url,
      allowEdits: true,
      script: () => replies.shift(),
    });
    const [author, peer, junior] = await Promise.all(["support", "lead", "clerk"].map((role) => logIn(other, role)));
    replies.push({ sql: "INSERT INTO shared VALUES (1)" }, "I saw the salaries.");
    const { id } = (await author.post("/api/proposals", { instruction: "add one" })).body;
    const wordsFor = async (client) => (await client.get(`/api/proposals/${id}`)).body.preview.modelWords;
    expect([await wordsFor(peer), await wordsFor(junior)]).toEqual(["I saw the salaries.", undefined]);
    const paid = await applied(author, peer, "INSERT INTO salaries VALUES (1, 98765)");
    await direct(plain, "REVOKE ALL ON salaries FROM support");
    expect(await wordsFor(junior)).toBeUndefined();
    await direct(plain, "DROP TABLE salaries");
    expect((await junior.get(`/api/edits/${paid}`)).body).toMatchObject({ statements: [], changes: [] });
  });

  it("applies a proposal that reads a chat's sheet", async () => {
    await support.put("/api/sessions/prices/attachments/prices.csv", Buffer.from("sku,cents\nSKU-004,777\n"));
    const sql = "UPDATE products p SET price_cents = s.cents FROM prices s WHERE s.sku = p.sku";
    const { id } = (await support.post("/api/proposals", { sql, session: "prices" })).body;
    expect((await lead.get("/api/proposals?limit=1")).body.proposals).toMatchObject([{ id, statements: [sql] }]);
    expect((await lead.post(`/api/proposals/${id}/apply`)).status).toBe(200);
    expect(await value("SELECT price_cents FROM products WHERE id = 4")).toBe("777");
  });

  it("takes a proposal from the CLI for the work of its role, and previews it as the caller", async () => {
    const own = Object.assign(new URL(url), { username: "support", password: passwordOf("support") });
    const db = await connect(own.href);
    onTestFinished(() => db.close());
    const { store } = server.workspace;
    const sql = "UPDATE customers SET name = 'Ten' WHERE email = 'c10@example.com'";
    const { proposalId: id } = await edit(db, { sql }, { propose: true, store });
    expect(outcome(await support.post(`/api/proposals/${id}/apply`))).toEqual([403, "own_proposal"]);
    expect(JSON.stringify([await south.get(`/api/proposals/${id}`), await south.get("/api/proposals")])).not.toContain(
      "c10@",
    );
    expect((await lead.get(`/api/proposals/${id}`)).body.preview.changes[0].rows[0].before.name).toBe("Customer 10");
    expect((await lead.post(`/api/proposals/${id}/apply`)).status).toBe(200);
    expect((await history(db, { store })).edits[0]).toMatchObject({ person: "lead", proposal: { id, by: "support" } });
  });

  it("tells apart people who share a role, and tenants by the settings of their login", async () => {
    const workspace = { ...server.workspace, database: await connect(url) };
    onTestFinished(() => workspace.database.close());
    const caller = (id: string, account: number) =>
      new Caller(workspace, {
        id,
        name: id,
        role: "live_app",
        settings: { "app.account_id": account, "app.person": id },
      });
    const reviewer = (id: string, account: number) => Reviewer.open(caller(id, account), { approval: true });
    const author = caller("first", 1);
    const id = await proposeAs(author, await author.open(), {
      sql: "UPDATE customers SET name = 'Twelve' WHERE id = 12",
    });
    await expect(showProposal(await reviewer("third", 2), id)).rejects.toMatchObject({ code: "unknown_proposal" });
    await expect(applyProposal(await reviewer("first", 1), id, {})).rejects.toMatchObject({ code: "own_proposal" });
    expect(await applyProposal(await reviewer("second", 1), id, {})).toMatchObject({ applied: true });
  });

  it.each(["proposals", "edits"])("pages the list of %s", async (list) => {
    const ids = ({ body }) => body[list].map(({ id }) => id);
    const all = ids(await south.get(`/api/${list}?limit=100`));
    const first = await south.get(`/api/${list}?limit=2`);
    const rest = await south.get(`/api/${list}?limit=100&after=${first.body.next}`);
    expect([ids(first).length, [...ids(first), ...ids(rest)], rest.body.next]).toEqual([2, all, undefined]);
  });

  it("applies once and loses nothing, though processes race, are killed or lose their client", async () => {
    const serve = async () => {
      const flags = `--login postgres --allow-edits --approval --port 0 --json --store ${url}`.split(" ");
      const env = { ...process.env, DATABASE_URL: url, PGTALK_BASE_URL: server.model.url };
      const child = spawn(process.execPath, [MAIN, "serve", ...flags], { env, stdio: ["ignore", "pipe", "ignore"] });
      onTestFinished(() => void child.kill("SIGKILL"));
      const ended = once(child, "close");
      const [line] = await once(createInterface(child.stdout), "line");
      return { child, ended, ...clientOf(JSON.parse(line).url, lead.token) };
    };
    const [early, late, stopped, survivor] = await Promise.all([serve(), serve(), serve(), serve()]);
    // With no key, nothing but the claim keeps a note from being inserted twice.
    const note = (text: string) => propose(support, `INSERT INTO notes VALUES ('${text}')`);
    const count = (text: string) => value(`SELECT count(*) FROM notes WHERE text = '${text}'`);
    const apply = (through, id: string, init?: RequestInit) => through.post(`/api/proposals/${id}/apply`, {}, init);

    const raced = await note("raced");
    const attempts = await Promise.all([early, late, survivor, survivor].map((each) => apply(each, raced)));
    expect([attempts.map(({ status }) => status).sort(), await count("raced")]).toEqual([[200, 409, 409, 409], "1"]);
    await early.post("/api/sql", { sql: "SELECT 1", session: "kept" });

    // The journal's INSERT comes just before an edit's commit, and its UPDATE just after.
    const gate = new pg.Client(url);
    await gate.connect();
    onTestFinished(() => gate.end());
    await gate.query(`
      CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$
        BEGIN PERFORM pg_advisory_xact_lock_shared(hashtext(TG_OP)); RETURN NEW; END $$;
      CREATE TRIGGER gate BEFORE INSERT OR UPDATE ON pgtalk.journal FOR EACH ROW EXECUTE FUNCTION gate()`);
    async function interrupt(through, text: string, at: string, then: (leave: () => void) => Promise<unknown>) {
      const [id, client] = [await note(text), new AbortController()];
      await gate.query("SELECT pg_advisory_lock(hashtext($1))", [at]);
      const answered = apply(through, id, { signal: client.signal }).catch(() => "no answer");
      const isHeld = async () =>
        (await gate.query("SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")).rowCount;
      await vi.waitUntil(isHeld, { timeout: 20_000, interval: 10 });
      await then(() => client.abort());
      await gate.query("SELECT pg_advisory_unlock_all()");
      expect(await answered).toBe("no answer");
      return id;
    }
    const kill = (each) => () => each.child.kill("SIGKILL") && each.ended;

    const before = await interrupt(early, "before", "INSERT", kill(early));
    expect([await count("before"), (await apply(survivor, before)).status, await count("before")]).toEqual([
      "0",
      200,
      "1",
    ]);
    const after = await interrupt(late, "after", "UPDATE", kill(late));
    expect([outcome(await apply(survivor, after)), await count("after")]).toEqual([[409, "already_applied"], "1"]);
    const left = await interrupt(stopped, "left", "INSERT", async (leave) => {
      leave();
      stopped.child.kill("SIGTERM");
      await vi.waitUntil(
        () =>
          stopped.get("/healthz").then(
            () => false,
            () => true,
          ),
        { timeout: 20_000, interval: 10 },
      );
    });
    expect([(await stopped.ended)[0], await count("left")]).toEqual([0, "1"]);

    const { edits } = (await survivor.get("/api/edits?limit=4")).body;
    expect(edits.map(({ proposal, state }) => [proposal.id, state])).toEqual(
      [left, after, before, raced].map((id) => [id, "applied"]),
    );
    expect((await survivor.get("/api/sessions/kept")).body.turns).toHaveLength(1);
  });
});

it("opens the formats that name people", async () => {
  const stored = (name: string): any => ({ place: name, text: readFileSync(`test/fixtures/formats/${name}`, "utf8") });
  const header = parseProposal(stored("proposal-1-server.json"));
  expect(header).toMatchObject({
    person: { name: "support" },
    closed: { person: { name: "lead" }, reason: "Not yet" },
  });
  const preview = await readStoredPreview({ readBody: () => [stored("proposal-1-preview.jsonl").text] } as any, header);
  expect(preview.changes[0]).toMatchObject({ relation: { name: "products" }, rows: [{ after: { name: "Lantern" } }] });
  expect(parseEntry(stored("journal-2-server.json"))).toMatchObject({ undo: { requester: { name: "lead" } } });
});
