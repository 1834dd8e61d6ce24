import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { edit, undo } from "../../src/index.js";
import { lacksServer } from "../support/server.js";
import { freshSandbox, trigger } from "./fixtures.js";

const TABLES = (onDelete: string) => `
  CREATE TABLE parent (id int PRIMARY KEY, name text, note text, n int DEFAULT 0, most int, stamp text);
  CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE ${onDelete} ON UPDATE CASCADE,
    state text, amount int, note text, closed text, stamp text);
  CREATE TABLE hold (id int PRIMARY KEY, child int, note text);
  CREATE TABLE log (id serial, what text);
  CREATE VIEW open_child AS SELECT * FROM child WHERE state = 'open';
  INSERT INTO parent SELECT g, 'p' || g, NULL, 2, g + 4 FROM generate_series(1, 4) g;
  INSERT INTO child SELECT g, 1 + (g - 1) % 4, 'open', g FROM generate_series(1, 8) g;
  INSERT INTO hold SELECT g, 1 + g % 6 FROM generate_series(1, 8) g;`;

const ANY = "AFTER INSERT OR UPDATE OR DELETE ON";
const TRIGGERS = {
  stamp: fc
    .constantFrom("clock_timestamp()", "now()", "concat(OLD.stamp, '+')")
    .map((value) =>
      ["parent", "child"]
        .map((t) => trigger(`BEFORE UPDATE ON ${t}`, `NEW.stamp := ${value}; RETURN NEW`, `stamp_${t}`))
        .join(""),
    ),
  counter: fc
    .constantFrom("", "INITIALLY DEFERRED")
    .map((when) =>
      trigger(
        `AFTER INSERT OR UPDATE OF parent OR DELETE ON child ${when}`,
        "UPDATE parent SET n = n - 1 WHERE id = OLD.parent; UPDATE parent SET n = n + 1 WHERE id = NEW.parent; RETURN NULL",
        "recount",
      ),
    ),
  summary: fc.constant(
    trigger(
      `${ANY} child`,
      "UPDATE parent p SET most = (SELECT max(amount) FROM child WHERE parent = p.id) WHERE id IN (OLD.parent, NEW.parent); RETURN NULL",
      "summarize",
    ),
  ),
  log: fc
    .constantFrom("parent", "child", "hold")
    .map((t) => trigger(`${ANY} ${t}`, "INSERT INTO log (what) VALUES (TG_OP || OLD::text); RETURN NULL", "keep_log")),
  release: fc
    .constantFrom("", "INITIALLY DEFERRED")
    .map((when) =>
      trigger(
        `AFTER UPDATE OF state OR DELETE ON child ${when}`,
        "IF NEW.state IS DISTINCT FROM 'open' THEN DELETE FROM hold WHERE child = OLD.id; END IF; RETURN NULL",
        "release",
      ),
    ),
  close: fc.constant(
    trigger(
      "BEFORE UPDATE OF state ON child",
      "IF NEW.state = 'done' THEN NEW.closed := 'yes'; END IF; RETURN NEW",
      "close",
    ),
  ),
};

const [parentId, childId] = [4, 8].map((max) => fc.integer({ min: 1, max }));
const statement = fc.tuple(fc.nat(9), parentId, parentId, childId).map(
  ([kind, p, q, c]) =>
    [
      `UPDATE parent SET name = 'new' WHERE id <= ${p}`,
      `DELETE FROM parent WHERE id = ${p}`,
      `INSERT INTO parent (id, name) VALUES (${10 + p}, 'new')`,
      `UPDATE child SET parent = ${q} WHERE parent = ${p}`,
      `UPDATE child SET state = 'done' WHERE id IN (${c}, ${p})`,
      `UPDATE child SET amount = amount + 20 WHERE parent = ${p}`,
      `DELETE FROM child WHERE id IN (${c}, ${q})`,
      `INSERT INTO child VALUES (${10 + c}, ${p}, 'open', 30)`,
      `UPDATE open_child SET state = 'done', parent = ${p} WHERE id = ${c}`,
      `MERGE INTO child c USING (VALUES (${c}), (${20 + c})) s (id) ON c.id = s.id
     WHEN MATCHED THEN UPDATE SET state = 'done' WHEN NOT MATCHED THEN INSERT VALUES (s.id, ${p}, 'open', 1)`,
    ][kind],
);

const world = fc.record({
  onDelete: fc.constantFrom("CASCADE", "SET NULL"),
  triggers: fc.record(
    Object.fromEntries(Object.entries(TRIGGERS).map(([name, sql]) => [name, fc.option(sql, { freq: 3, nil: "" })])),
  ),
  statements: fc.array(statement, { minLength: 1, maxLength: 3 }),
  /** What the application does between the apply and the undo. */
  noted: fc.subarray(["parent", "child", "hold"]),
  ordersFor: fc.option(parentId, { freq: 3 }),
  overwrites: fc.boolean(),
});

const withoutDigest = (dump: string[]) => dump.map((line) => line.replace(/ \w+$/, ""));
/** All but the log, and the last column of parent and child, which is the stamp. */
const restorable = (dump: string[]) =>
  withoutDigest(dump).flatMap((line) =>
    line.startsWith("log") ? [] : line.replace(/^((?:parent|child) .*),[^,]*$/, "$1"),
  );
const lineOf = (table: string, row) => {
  const field = (cell) =>
    cell === null ? "" : /^$|[\s"\\(),]/.test(cell) ? `"${cell.replace(/["\\]/g, "$&$&")}"` : cell;
  return `${table} (${Object.values(row).map(field)})`;
};
const side = (changes, name: string) =>
  changes.flatMap(({ table, rows }) => rows.flatMap((row) => (row[name] ? lineOf(table, row[name]) : [])));

describe.skipIf(lacksServer())("with random stamps, counters, logs and deletes by triggers", () => {
  test("the preview is the whole truth, and undo leaves what another writer alone would have made", async () => {
    const box = await freshSandbox();
    const numRuns = Number(process.env.TEST_RUNS ?? 25);
    const met = { triggers: 0, conflicts: 0 };
    const property = fc.asyncProperty(
      world,
      async ({ onDelete, triggers, statements, noted, ordersFor, overwrites }) => {
        const schema = TABLES(onDelete) + Object.values(triggers).join("");
        const original = await box.reset(schema);
        const bare = await box.dumpAfter(statements).catch(() => original);
        fc.pre(String(restorable(bare)) !== String(restorable(original)));
        // The application writes only to rows that exist both before and after the edit, so the order should not matter.
        const lasting = (table: string) =>
          [1, 2, 3, 4, 5, 6, 7, 8].filter((id) =>
            [original, bare].every((dump) => dump.some((line) => line.startsWith(`${table} (${id},`))),
          );
        const later = [
          ...noted.map((table) => `UPDATE ${table} SET note = 'later' WHERE id = ANY ('{${lasting(table)}}')`),
          ...(lasting("parent").includes(ordersFor as number)
            ? [`INSERT INTO child VALUES (99, ${ordersFor}, 'open', 25)`]
            : []),
        ];
        const expected = restorable(await box.dumpAfter(later));
        const story = [schema, ...statements, "-- later", ...later].join(";\n");

        let preview;
        const confirm = (shown) => {
          preview = shown;
          return true;
        };
        const { changes, undoId } = await edit(box.db, { sql: statements.join(";\n") }, { confirm });
        const edited = await box.dump();
        expect(restorable(edited), story).toEqual(restorable(bare));
        expect([...withoutDigest(original), ...side(changes, "after")].sort(), story).toEqual(
          [...withoutDigest(edited), ...side(changes, "before")].sort(),
        );
        const promised = (shown) => restorable(side(shown, "after").map((line) => `${line} x`)).sort();
        expect([promised(preview.changes), preview.undoable], story).toEqual([promised(changes), true]);
        if (changes.some(({ cause }) => cause === "trigger")) met.triggers++;

        for (const sql of later) await box.run(sql);
        const renamed = changes
          .flatMap(({ rows }) => rows)
          .find(({ before, after }) => before && after?.name === "new");
        if (overwrites && renamed) {
          const theirs = await box.run(`UPDATE parent SET name = 'theirs' WHERE id = ${renamed.after?.id}`);
          await expect(undo(box.db, undoId), story).rejects.toThrow(
            /name was 'p\d' before .* 'new' after .* now 'theirs'/,
          );
          expect(await box.dump(), story).toEqual(theirs);
          met.conflicts++;
          await box.run(`UPDATE parent SET name = 'new' WHERE id = ${renamed.after?.id}`);
        }
        expect(restorable(await box.dumpAfterUndoSql()), story).toEqual(expected);
        await undo(box.db, undoId);
        const undone = await box.dump();
        expect(restorable(undone), story).toEqual(expected);
        expect(undone, story).toEqual(expect.arrayContaining(edited.filter((line) => line.startsWith("log"))));
      },
    );
    await fc.assert(property, { numRuns, endOnFailure: true });
    expect([met.triggers > numRuns / 3, met.conflicts > 0]).toEqual([true, true]);
  });
});
