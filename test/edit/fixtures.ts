import { rmSync } from "node:fs";
import { afterAll, beforeEach } from "vitest";
import { writePlan } from "../../src/agent/plan.js";
import { carryOut } from "../../src/app/edit.js";
import { Session } from "../../src/app/session.js";
import { listEdits, undoSql } from "../../src/edit/undo.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { connect, type Database, type EditOptions, type Preview } from "../../src/index.js";
import { fileJournal } from "../../src/store/file-journal.js";
import { freshDatabase } from "../support/server.js";

/** `dump` gives every row of every table, with a digest of its binary form, in which no value can be rounded. */
export const PROBE = `
  CREATE SCHEMA probe;
  CREATE FUNCTION probe.run(script text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE script; END $$;
  CREATE FUNCTION probe.dump() RETURNS text[] LANGUAGE plpgsql AS $$
    DECLARE t regclass; found text[]; rows text[] := '{}';
    BEGIN
      FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384 LOOP
        EXECUTE format('SELECT array_agg(concat_ws($1, %L, ROW(t.*), md5(record_send(ROW(t.*))))) FROM ONLY %s t', t, t)
          INTO found USING ' ';
        rows := rows || found;
      END LOOP;
      RETURN rows;
    END $$;`;

export const journalFolder = () => fileJournal().place;

/** The journal's headers, the newest first. */
export async function entryFiles() {
  const files: { path: string }[] = [];
  for await (const { place } of fileJournal().headers()) files.push({ path: place });
  return files;
}

const opened: Database[] = [];
beforeEach(() => rmSync(journalFolder(), { recursive: true, force: true }));
afterAll(() => Promise.all(opened.map((db) => db.close())));

export async function freshSandbox(sql = "") {
  const url = await freshDatabase(PROBE + sql);
  return { url, ...sandboxOn(await connect(url)) };
}

/** A database that holds `PROBE`. It is closed when the test file ends. */
export function sandboxOn(db: Database) {
  opened.push(db);
  const gateway = gatewayFor(db, { maxBytes: 2 ** 27 });
  const after = (scripts: string[], commit = false): Promise<string[]> =>
    gateway.transaction(async (tx) => {
      const run = scripts.map((script) => ({ sql: "SELECT probe.run($1)", values: [script] }));
      const outcomes = await tx.run(
        ...run,
        { sql: "SET CONSTRAINTS ALL IMMEDIATE" },
        { sql: "SELECT unnest(probe.dump())" },
      );
      if (commit) await tx.commit();
      return (outcomes.at(-1)?.cells ?? []).map(String).sort();
    });
  return {
    db,
    dump: () => after([]),
    /** The data as the bare statements would leave it. */
    dumpAfter: (statements: string[]) => after(statements),
    /** The data as the printed undo of the latest edit would leave it. */
    dumpAfterUndoSql: async () => {
      const { sql } = await undoSql(gateway, fileJournal(), undefined);
      return after([sql.replace(/^(BEGIN .*|COMMIT);$/gm, "")]);
    },
    /** Runs SQL as another user of the database would. */
    run: (sql: string) => after([sql], true),
    reset: (sql: string) => after([`DROP SCHEMA public CASCADE; CREATE SCHEMA public; ${sql}`], true),
    rows: async (sql: string) => (await db.query(sql)).rows,
    write: (statements: string | string[], options?: EditOptions) => write(db, statements, options),
  };
}

export type Sandbox = ReturnType<typeof sandboxOn>;

/** An edit whose model sends just these statements. `told` is what that model read, and `preview` what was shown. */
export async function write(db: Database, statements: string | string[], options: EditOptions = {}) {
  const context = await (await Session.open(db)).context({ refreshSchema: true });
  const told: string[] = [];
  let preview: Preview | undefined;
  const propose = async (task) => {
    for (const sql of [statements].flat()) told.push((await task.write(sql)).text);
    return { answer: "", results: [], warnings: [] };
  };
  const confirm = (shown: Preview) => {
    preview = shown;
    return options.confirm?.(shown) ?? true;
  };
  const outcome = await carryOut({ context, question: "a test" } as any, { ...options, confirm }, (task, editor) =>
    writePlan(task, editor, propose),
  );
  return { ...outcome, told, preview: preview as Preview };
}

export const trigger = (when: string, body: string, name = "act") => `
  CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; END $$;
  CREATE ${when.includes("DEFERRED") ? "CONSTRAINT" : ""} TRIGGER ${name} ${when} FOR EACH ROW EXECUTE FUNCTION ${name}();`;

/** "delete 2 orders cascade" for each change. */
export function tally(changes: Preview["changes"]) {
  return changes.map(({ operation, count, table, cause }) =>
    [operation, count, table, cause === "statement" ? [] : cause].flat().join(" "),
  );
}

export const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL);
  CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE, status text, total numeric(9, 2));
  INSERT INTO customers VALUES (1, 'Alder'), (2, 'Birch');
  INSERT INTO orders VALUES (1, 1, 'paid', 10), (2, 1, 'paid', 20), (3, 2, 'open', 30);`;

export async function states(db: Database) {
  return (await listEdits(gatewayFor(db), fileJournal())).edits.map(({ state }) => state);
}
