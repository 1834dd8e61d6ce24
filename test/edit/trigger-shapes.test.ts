import { beforeAll, describe, expect, test } from "vitest";
import { apply, connect, edit, undo } from "../../src/index.js";
import { lacksServer } from "../support/server.js";
import { freshSandbox, sandboxOn, trigger } from "./fixtures.js";

const TABLES = `
  CREATE TABLE teams (id int PRIMARY KEY, name text, points int, at timestamptz, by text);
  CREATE TABLE games (id int PRIMARY KEY, team int REFERENCES teams ON DELETE CASCADE, points int, note text);
  INSERT INTO teams VALUES (1, 'Alder', 30), (2, 'Birch', 5);
  INSERT INTO games VALUES (1, 1, 10), (2, 1, 20);`;
const RESCORE = "UPDATE games SET points = 99 WHERE id = 1";
const DROP_GAME = "DELETE FROM games WHERE id = 1";
const DROP_TEAM = "DELETE FROM teams WHERE id = 1";

const HISTORY = `
  CREATE TABLE versions (id serial PRIMARY KEY, game int, points int, since timestamptz DEFAULT now(), until timestamptz);
  INSERT INTO versions (game, points) SELECT id, points FROM games;
  ${trigger(
    "AFTER INSERT OR UPDATE OR DELETE ON games",
    `UPDATE versions SET until = now() WHERE game = OLD.id AND until IS NULL;
     INSERT INTO versions (game, points) SELECT NEW.id, NEW.points WHERE TG_OP <> 'DELETE'; RETURN NULL`,
  )}`;
const PROFILES = `
  CREATE TABLE profiles (id serial PRIMARY KEY, team int UNIQUE REFERENCES teams ON DELETE CASCADE, colour text);
  ${trigger("AFTER INSERT ON teams", "INSERT INTO profiles (team) VALUES (NEW.id); RETURN NULL")}`;

describe.skipIf(lacksServer())("with triggers", () => {
  let box;
  beforeAll(async () => {
    box = await freshSandbox();
  });

  test.each([
    ["a history with serial keys, after an update", HISTORY, RESCORE],
    ["the same, after a cascade", HISTORY, DROP_TEAM],
    [
      "a default profile that holds the old one's unique key",
      `${PROFILES} INSERT INTO profiles VALUES (90, 1, 'red')`,
      DROP_TEAM,
    ],
    ["a default profile where there was none", PROFILES, DROP_TEAM],
    ["a stamp on each new row", trigger("BEFORE INSERT ON teams", "NEW.at = clock_timestamp(); RETURN NEW"), DROP_TEAM],
  ])("undo and its script restore every row despite %s", async (_, schema, sql) => {
    const original = await box.reset(TABLES + schema);
    expect((await box.write(sql)).preview.undoable).toBe(true);
    expect(await box.dumpAfterUndoSql()).toEqual(original);
    await undo(box.db);
    expect(await box.dump()).toEqual(original);
  });

  test("a history that has gone on since the edit is left to its trigger", async () => {
    await box.reset(TABLES + HISTORY);
    await box.write(RESCORE);
    await box.run("UPDATE games SET note = 'later' WHERE id = 1");
    expect((await undo(box.db)).warnings[0]).toMatch(/^Triggers have written to versions since the edit/);
    expect(await box.rows("SELECT points, note FROM games WHERE id = 1")).toEqual([[10, "later"]]);
    expect(await box.rows("SELECT points, until IS NULL FROM versions WHERE game = 1 ORDER BY id")).toEqual([
      [10, false],
      [99, false],
      [99, false],
      [10, true],
    ]);
  });

  test("a summary that has gone on, and that no trigger counts back, is a conflict", async () => {
    const count = "INSERT INTO sums VALUES (NEW.team, 1) ON CONFLICT (team) DO UPDATE SET n = sums.n + 1; RETURN NULL";
    await box.reset(`${TABLES} CREATE TABLE sums (team int PRIMARY KEY, n int); INSERT INTO sums VALUES (1, 2);
      ${trigger("AFTER INSERT ON games", count)}`);
    await box.write("INSERT INTO games VALUES (3, 1), (4, 2)");
    await box.run("INSERT INTO games VALUES (5, 2)");
    await expect(undo(box.db)).rejects.toMatchObject({ code: "undo_conflict" });
  });

  test("a total that only inserts move does not count a row again when it comes back", async () => {
    const add = "UPDATE teams SET points = points + NEW.points WHERE id = NEW.team; RETURN NULL";
    await box.reset(TABLES + trigger("AFTER INSERT ON games", add));
    await box.write(DROP_GAME);
    await box.run("INSERT INTO games VALUES (3, 1, 7)");
    await undo(box.db);
    expect(await box.rows("SELECT points FROM teams WHERE id = 1")).toEqual([[37]]);
  });

  test("the preview tells of what only the undo's triggers would insert", async () => {
    const queue = trigger("AFTER INSERT ON games", "INSERT INTO outbox VALUES (NEW.id); RETURN NULL");
    await box.reset(`${TABLES} CREATE TABLE outbox (game int); ${queue}`);
    const { preview } = await box.write(DROP_GAME);
    expect(preview.warnings).toEqual(["The triggers that undo fires leave 1 row inserted into outbox."]);
  });

  test("a soft delete whose stamp has changed since is a conflict, and is not reported as undone", async () => {
    const soften = "UPDATE teams SET at = now() WHERE id = OLD.id; RETURN NULL";
    await box.reset(TABLES + trigger("BEFORE DELETE ON teams", soften));
    const { warnings } = await edit(box.db, { sql: DROP_TEAM });
    expect(warnings[0]).toBe("Statement 1, line 1 changes no rows itself.");
    await box.run("UPDATE teams SET at = '2020-01-01Z' WHERE id = 1");
    await expect(undo(box.db)).rejects.toMatchObject({ code: "undo_conflict" });
  });

  test("a proposal is applied by someone else, though triggers record the connection, the role and the second", async () => {
    const record = `INSERT INTO log (port, who, second) VALUES
      (inet_client_port(), 'by ' || current_user, extract(epoch FROM now())); RETURN NULL`;
    await box.reset(`${TABLES} UPDATE teams SET by = current_user;
      CREATE TABLE log (port int, who text, second bigint, pid int DEFAULT pg_backend_pid());
      ${trigger("AFTER UPDATE ON teams", record)} ${trigger("BEFORE UPDATE ON teams", "NEW.by = current_user; RETURN NEW", "sign")}
      DO $$ BEGIN CREATE ROLE second_person SUPERUSER; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$`);
    const sql = "UPDATE teams SET name = 'Cedar' WHERE id = 1";
    const { proposalId, warnings } = await edit(box.db, { sql }, { propose: true });
    expect(warnings[0]).toMatch(/^Made anew.*: log.pid, (log.port, )?log.second, log.who\.$/);
    const { db } = sandboxOn(await connect(box.url));
    await apply(db, proposalId as string, { role: "second_person" });
    expect(await box.rows("SELECT name, by FROM teams WHERE id = 1")).toEqual([["Cedar", "second_person"]]);
  });

  test("a comparison beside a clock in a trigger excuses no column", async () => {
    const check = "IF NEW.points = 0 OR now() < '2000-01-01' THEN RAISE 'no'; END IF; RETURN NEW";
    await box.reset(TABLES + trigger("BEFORE INSERT ON games", check));
    const confirm = () => box.run("UPDATE teams SET points = 777 WHERE id = 2").then(() => true);
    const sql = "INSERT INTO games SELECT 3, 1, points FROM teams WHERE id = 2";
    await expect(edit(box.db, { sql }, { confirm })).rejects.toMatchObject({ code: "edit_conflict" });
  });
});
