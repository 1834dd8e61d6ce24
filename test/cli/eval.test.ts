import { randomBytes } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { setOf, ZOO } from "../eval/fixtures.js";
import { sendEvents, sendJson, startHttpServer } from "../support/model-server.js";
import { direct, freshDatabase, lacksServer, serverUrl } from "../support/server.js";
import { newUser } from "./pgtalk.js";

const COUNT = "SELECT count(*) FROM animal";
const CASES = [
  { id: "all", question: "How many animals?", category: "easy", gold: [COUNT] },
  { id: "birds", question: "How many \x1b[31mbirds?", category: "hard", gold: [`${COUNT} WHERE legs = 2`] },
];
const zoo = (sql = ZOO) => setOf({ "zoo.sql": sql, "zoo.jsonl": CASES });
const counting = ({ messages }) => (messages.at(-1).role === "tool" ? "3." : { sql: COUNT });

test("with no server, a set is loaded into PGlite", async () => {
  const user = await newUser(undefined, counting);
  expect(await user.json(["eval", zoo()])).toMatchObject({ status: 0, value: { total: 2, correct: 1 } });
});

test.each([
  [["--limit", "0"], "wrong_usage"],
  [["--databases", "farm"], "invalid_question_set"],
  [[], "no_database"],
])("%j on a set with no NAME.sql and no database is wrong usage", async (flags, code) => {
  const user = await newUser(undefined);
  const ended = await user.json(["eval", setOf({ "zoo.jsonl": CASES }), ...flags]);
  expect(ended).toMatchObject({ status: 2, value: { error: { code } } });
});

describe.skipIf(lacksServer())("on a server", () => {
  // A role of its own tells these runs' databases from any others. It already has one that looks like scratch.
  const id = randomBytes(8).toString("hex");
  const [role, bystander] = [`pgtalk_test_${id}`, `pgtalk_scratch_${id}`];
  const url = serverUrl && Object.assign(new URL(serverUrl), { username: role, password: id }).href;
  const owned = async () =>
    (await direct(serverUrl, `SELECT datname FROM pg_database WHERE datdba = '${role}'::regrole`)).flat();
  beforeAll(async () => {
    await direct(serverUrl, `CREATE ROLE ${role} LOGIN CREATEDB PASSWORD '${id}'`);
    await direct(url, `CREATE DATABASE ${bystander}`);
  });
  afterEach(async () => expect(await owned()).toEqual([bystander]));
  afterAll(async () => {
    for (const name of await owned()) await direct(serverUrl, `DROP DATABASE ${name} WITH (FORCE)`);
    await direct(serverUrl, `DROP ROLE ${role}`);
  });

  test("reports on stdout, and shows progress on stderr", async () => {
    const { stdout, stderr, status } = await (await newUser(url, counting)).run(["eval", zoo()]);
    expect(status).toBe(0);
    expect(stdout).toContain(`birds: wrong\n  How many ␛[31mbirds?\n  ${COUNT}\n`);
    expect(stdout).toMatch(/easy +│ +1 │ +1 │ +100\.0%/);
    expect(stdout).toContain("1 of 2 right: 50.0% (95% interval 9.4% to 90.5%)");
    expect(stdout).toContain("With a warning: 0 of 1 wrong answers, 0 of 1 right ones");
    expect(stdout).toContain("4 calls, 400 tokens in, 40 out");
    expect(stderr).toMatch(/^Model: .*\n0 of 2 judged.*\n1 of 2 judged, 1 right.*\n2 of 2 judged, 1 right\n$/);
  });

  test("cases with no NAME.sql are asked of the user's own database, under the flags", async () => {
    const user = await newUser(await freshDatabase(ZOO), [`\`\`\`sql\n${COUNT}\n\`\`\``]);
    const folder = setOf({ "zoo.jsonl": CASES.toReversed(), "farm.jsonl": "not read" });
    const { value } = await user.json(["eval", folder, "--baseline", "--limit", "1", "--databases", "zoo"]);
    expect(value).toMatchObject({ total: 1, correct: 1, baseline: true, usage: { calls: 1 } });
  });

  test("--no-wording spares a model without tools its second call", async () => {
    const server = await startHttpServer(({ body }, response) => {
      if (body?.tools) return sendJson(response, 400, { error: { message: "This model does not support tools" } });
      const choices = [{ delta: { content: `\`\`\`sql\n${COUNT}\n\`\`\`` }, finish_reason: "stop" }];
      sendEvents(response, [{ choices }, "[DONE]"]);
      response.end();
    });
    onTestFinished(server.close);
    const user = await newUser(await freshDatabase(ZOO));
    const command = ["eval", setOf({ "zoo.jsonl": CASES.slice(0, 1) }), "--base-url", server.url, "--model", "m"];
    expect((await user.json(command)).value).toMatchObject({ correct: 1, usage: { calls: 2 } });
    expect((await user.json([...command, "--no-wording"])).value).toMatchObject({ correct: 1, usage: { calls: 1 } });
  });

  test("after Ctrl-C the scratch database is gone, and the same command goes on where it stopped", async () => {
    let turn = 0;
    const user = await newUser(url, (body) => (++turn === 3 ? { hang: true } : counting(body)));
    const command = ["eval", zoo()];
    const { child, ended } = user.start(command);
    await vi.waitUntil(() => turn === 3, { timeout: 60_000 });
    expect(await owned()).toHaveLength(2);
    child.kill("SIGINT");
    expect(await ended).toMatchObject({ status: 130, stdout: "", stderr: expect.stringContaining("1 verdict kept") });
    expect(await owned()).toEqual([bystander]);

    const { value, stderr } = await user.json(command);
    expect(stderr).toContain("Resuming after 1 case");
    expect([value.total, value.correct, value.usage.calls, turn]).toEqual([2, 1, 4, 5]);
    expect(user.stored()).not.toContain("How many");
  });

  test("a run that the model's server ended is not resumed under other settings, or with --restart", async () => {
    const user = await newUser(await freshDatabase(ZOO), (body): any =>
      JSON.stringify(body).includes("birds") ? undefined : counting(body),
    );
    const command = ["eval", setOf({ "zoo.jsonl": CASES })];
    for (const flags of [[], ["--model", "other"], ["--restart"]]) {
      const { status, stderr } = await user.run([...command, ...flags]);
      expect([status, stderr.includes("0 of 2 judged"), stderr.includes("1 verdict kept")]).toEqual([1, true, true]);
    }
  });

  test("Ctrl-C during a slow load drops the scratch database", async () => {
    const { child, ended } = (await newUser(url)).start(["eval", zoo("SELECT pg_sleep(100)")]);
    const loading = `SELECT FROM pg_stat_activity WHERE usename = '${role}' AND wait_event = 'PgSleep'`;
    await vi.waitUntil(async () => (await direct(serverUrl, loading)).length > 0, { timeout: 60_000, interval: 100 });
    child.kill("SIGINT");
    expect((await ended).status).toBe(130);
  });

  test("a script that fails is named, and leaves nothing behind", async () => {
    const ended = await (await newUser(url)).json(["eval", zoo(`${ZOO}\nINSERT INTO nope VALUES (1)`)]);
    const message = 'zoo.sql could not be loaded. Line 3: relation "nope" does not exist';
    expect(ended).toMatchObject({ status: 1, value: { error: { code: "load_failed", message } } });
  });

  test("a role that may not make databases is told what to do", async () => {
    await direct(serverUrl, `ALTER ROLE ${role} NOCREATEDB`);
    onTestFinished(async () => void (await direct(serverUrl, `ALTER ROLE ${role} CREATEDB`)));
    const ended = await (await newUser(url)).run(["eval", zoo()]);
    expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining("Use a role with CREATEDB") });
  });
});
