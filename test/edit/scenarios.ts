import { expect } from "vitest";
import { undo } from "../../src/index.js";
import { type Sandbox, tally, trigger } from "./fixtures.js";

interface Scenario {
  schema: string;
  edit: string[];
  changes: string[];
  /** It draws on a sequence or a clock, so that no two runs write the same. */
  varies?: true;
}

const FAMILY = `
  CREATE TABLE a (id int PRIMARY KEY, v text);
  CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE c (id int PRIMARY KEY, b int REFERENCES b ON DELETE CASCADE);
  CREATE TABLE d (c int REFERENCES c ON DELETE SET NULL, a int DEFAULT 2 REFERENCES a ON DELETE SET DEFAULT ON UPDATE SET NULL);
  INSERT INTO a VALUES (1, 'one'), (2, 'two'), (3, 'three');
  INSERT INTO b VALUES (1, 1), (2, 1), (3, 2);
  INSERT INTO c VALUES (1, 1), (2, 2), (3, 3);
  INSERT INTO d VALUES (1, 1), (1, 1), (3, 2);`;

const TYPES = String.raw`
  CREATE TYPE mood AS ENUM ('sad', 'so so');
  CREATE TYPE pair AS (x int, y text);
  CREATE DOMAIN word AS text NOT NULL;
  CREATE TABLE t (
    id int PRIMARY KEY, dropped int, big bigint, exact numeric, single real, double float8, cash money, raw bytea,
    plain text, padded char(5), stamp timestamp, zoned timestamptz, day date, clock timetz, span interval, doc json,
    docb jsonb, grid int[], texts text[], bits varbit, net inet, spot point, shape polygon, during tstzrange,
    spans int4multirange, words tsvector, feeling mood, nested pair, pairs pair[], said word DEFAULT '', id2 uuid, "char" "char"
  );
  ALTER TABLE t DROP dropped;
  INSERT INTO t VALUES
    (1, 9223372036854775807, 12345678901234567890.012345678900, 1.1754944e-38, 0.1::float8 + 0.2, 92233720368547758.07,
     '\x00ff5c22', E'a "b", (c) \\ {d}\n\t 😀 ''', 'ab', '2026-01-01 12:00:00.123456', '1883-01-01 00:00:00.000001+05:45',
     '0044-03-15 BC', '23:59:59.999999-11:30', '-1 year 2 mons -3 days 04:05:06.789', '{"b": 1,  "a": 1e400, "a": 2}',
     '{"n": 9007199254740993, "s": "\\"}', '[0:1][5:6]={{1,NULL},{3,4}}', '{"NULL",NULL,"","\\\""}', B'0101', '::1/64',
     '(1e-300,-0)', '((0,0),(1,1),(2,0))', '(,2026-01-01]', '{[1,3),[7,9)}', 'a:1A ''b c''', 'so so', '(,)',
     ARRAY['(1,"x,y")'::pair, NULL], 'NULL', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'x'),
    (2, NULL, 'NaN', '-Infinity', '-0', NULL, '', '', '', 'infinity', '-infinity', NULL, NULL, '24 hours', 'null',
     'null', '{}', NULL, B'', NULL, NULL, NULL, 'empty', '{}', '', NULL, NULL, '{}', ' ', NULL, NULL);`;
const EVERY_COLUMN =
  `big exact single double cash raw plain padded stamp zoned day clock span doc docb grid texts bits net
  spot shape during spans words feeling nested pairs said id2 "char"`.split(/\s+/);

const PARTED = `
  CREATE TABLE region (id int PRIMARY KEY);
  CREATE TABLE p (id int, region int REFERENCES region ON UPDATE CASCADE ON DELETE CASCADE, v text) PARTITION BY RANGE (region);
  CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (10);
  CREATE TABLE high (v text, region int, id int);
  ALTER TABLE p ATTACH PARTITION high FOR VALUES FROM (10) TO (99);
  INSERT INTO region VALUES (1), (2), (11);
  INSERT INTO p VALUES (1, 1, 'x'), (1, 1, 'x'), (2, 2, 'y'), (3, 11, 'z');`;

const TWINS =
  "CREATE TABLE t (a int, b json); INSERT INTO t VALUES (1, '{}'), (1, '{}'), (1, '{}'), (2, '{}'), (NULL, NULL);";

export const SCENARIOS: Record<string, Scenario> = {
  "a delete of values of every type": { schema: TYPES, edit: ["DELETE FROM t WHERE id < 3"], changes: ["delete 2 t"] },
  "an update of values of every type": {
    schema: TYPES,
    edit: [`UPDATE t SET ${EVERY_COLUMN.map((column) => `${column} = DEFAULT`)} WHERE id < 3`],
    changes: ["update 2 t"],
  },
  "cascades at depth, SET NULL and SET DEFAULT": {
    schema: FAMILY,
    edit: ["DELETE FROM a WHERE id = 1"],
    changes: ["delete 1 a", "delete 2 b cascade", "delete 2 c cascade", "update 2 d cascade"],
  },
  "a changed primary key and its cascades": {
    schema: FAMILY,
    edit: ["UPDATE a SET id = id + 10 WHERE id < 3"],
    changes: ["update 2 a", "update 3 b cascade", "update 3 d cascade"],
  },
  "a chain of 50 rows in one table": {
    schema: `CREATE TABLE n (id int PRIMARY KEY, up int REFERENCES n ON DELETE CASCADE);
      INSERT INTO n SELECT g, nullif(g - 1, 0) FROM generate_series(1, 51) g`,
    edit: ["DELETE FROM n WHERE id = 2"],
    changes: ["delete 1 n", "delete 49 n cascade"],
  },
  "two tables that refer to each other": {
    schema: `CREATE TABLE x (id int PRIMARY KEY, y int NOT NULL); CREATE TABLE y (id int PRIMARY KEY, x int NOT NULL);
      INSERT INTO x VALUES (1, 1), (2, 2); INSERT INTO y VALUES (1, 1), (2, 2);
      ALTER TABLE x ADD FOREIGN KEY (y) REFERENCES y ON DELETE CASCADE;
      ALTER TABLE y ADD FOREIGN KEY (x) REFERENCES x ON DELETE CASCADE`,
    edit: ["DELETE FROM x WHERE id = 1"],
    changes: ["delete 1 x", "delete 1 y cascade"],
  },
  "keys that each take the place of the last": {
    schema: `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (t int UNIQUE REFERENCES t ON UPDATE CASCADE);
      INSERT INTO t SELECT generate_series(1, 30); INSERT INTO u TABLE t`,
    edit: ["UPDATE t SET id = id - 1 WHERE id > 0"],
    changes: ["update 30 t", "update 30 u cascade"],
  },
  "a swap under a deferred unique key": {
    schema:
      "CREATE TABLE t (id int PRIMARY KEY, at int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1, 1), (2, 2)",
    edit: ["UPDATE t SET at = 2 WHERE id = 1", "UPDATE t SET at = 1 WHERE id = 2"],
    changes: ["update 2 t"],
  },
  "an upsert": {
    schema: FAMILY,
    edit: [
      "INSERT INTO a VALUES (1, 'uno'), (2, 'two'), (9, 'nine') ON CONFLICT (id) DO UPDATE SET v = excluded.v WHERE a.v <> excluded.v",
    ],
    changes: ["insert 1 a", "update 1 a"],
  },
  "an upsert that changes the key": {
    schema: FAMILY,
    edit: ["INSERT INTO a AS o VALUES (2, 'x'), (9, 'y') ON CONFLICT ON CONSTRAINT a_pkey DO UPDATE SET id = 20"],
    changes: ["insert 1 a", "update 1 a", "update 1 b cascade", "update 1 d cascade"],
  },
  "an upsert on a key that may be NULL": {
    schema:
      "CREATE TABLE t (k text, n int); CREATE UNIQUE INDEX ON t (lower(k)); INSERT INTO t VALUES ('a', 1), ('b', 1)",
    edit: ["INSERT INTO t VALUES ('A', 1), ('c', 1) ON CONFLICT (lower(k)) DO UPDATE SET n = t.n + 1"],
    changes: ["insert 1 t", "update 1 t"],
  },
  "ON CONFLICT DO NOTHING": {
    schema: FAMILY,
    edit: ["INSERT INTO a VALUES (1, 'uno'), (9, 'nine') ON CONFLICT DO NOTHING RETURNING *"],
    changes: ["insert 1 a"],
  },
  "UPDATE … FROM, where a row joins twice": {
    schema: FAMILY,
    edit: [
      "UPDATE a x SET v = 'é' || (x.v IS DISTINCT FROM 'from') FROM b JOIN c ON c.b = b.id WHERE b.a = x.id AND c.id < 3 -- end",
    ],
    changes: ["update 1 a"],
  },
  "DELETE … USING": {
    schema: FAMILY,
    edit: ["DELETE FROM c USING b WHERE b.id = c.b AND b.id = 2;"],
    changes: ["delete 1 c"],
  },
  "rows that move between partitions": {
    schema: PARTED,
    edit: ["UPDATE p SET region = CASE region WHEN 11 THEN 1 ELSE 11 END WHERE id <> 2"],
    changes: ["update 3 p"],
  },
  "rows that a cascade moves between partitions": {
    schema: PARTED,
    edit: ["UPDATE region SET id = 12 WHERE id = 1"],
    changes: ["update 1 region", "update 2 p cascade"],
  },
  "a write to a partition whose columns are in another order": {
    schema: PARTED,
    edit: ["UPDATE high SET v = 'w' WHERE id = 3", "INSERT INTO high VALUES ('n', 11, 4)"],
    changes: ["insert 1 p", "update 1 p"],
  },
  "tables that inherit": {
    schema: `CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE heir (more int) INHERITS (t);
      INSERT INTO t VALUES (1, 'a'), (2, 'b'); INSERT INTO heir VALUES (1, 'c', 7), (2, 'd', 8)`,
    edit: ["DELETE FROM t WHERE id = 1", "UPDATE t SET v = 'z' WHERE id = 2", "UPDATE ONLY t SET id = 3 WHERE id = 2"],
    changes: ["delete 1 heir", "delete 1 t", "update 1 heir", "update 1 t"],
  },
  "identity and generated columns": {
    schema: `CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
      CREATE TABLE u (t int REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE);
      INSERT INTO t (n) VALUES (1), (2), (3); INSERT INTO u VALUES (1), (3)`,
    edit: [
      "DELETE FROM t WHERE id = 1",
      "UPDATE t SET n = 9 WHERE id = 2",
      "UPDATE t SET id = DEFAULT WHERE id = 3",
      "INSERT INTO t DEFAULT VALUES",
    ],
    changes: ["delete 1 t", "delete 1 u cascade", "insert 1 t", "update 1 u cascade", "update 2 t"],
    varies: true,
  },
  "one of several equal rows with no key": {
    schema: TWINS,
    edit: ["DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE a = 1)", "DELETE FROM t WHERE a IS NULL"],
    changes: ["delete 2 t"],
  },
  "rows with no key that become equal to others": {
    schema: TWINS,
    edit: ["UPDATE t SET a = 1 WHERE a = 2", "INSERT INTO t VALUES (1, '{}')"],
    changes: ["insert 1 t", "update 1 t"],
  },
  "statements that build on each other": {
    schema: FAMILY,
    edit: [
      "INSERT INTO a VALUES (7, 'new'), (8, 'gone')",
      "UPDATE b SET a = 7 WHERE a = 1",
      "DELETE FROM a WHERE id IN (3, 8)",
      "INSERT INTO a VALUES (3, 'again')",
    ],
    changes: ["delete 1 a", "insert 2 a", "update 2 b"],
  },
  "inserts that a CTE links": {
    schema:
      "CREATE TABLE o (id serial PRIMARY KEY, at timestamptz DEFAULT now()); CREATE TABLE l (o int REFERENCES o, n int)",
    edit: [
      "WITH made AS (INSERT INTO o DEFAULT VALUES RETURNING id) INSERT INTO l SELECT id, generate_series(1, 2) FROM made",
    ],
    changes: ["insert 1 o", "insert 2 l"],
    varies: true,
  },
  "rows that a CTE moves, with RETURNING *": {
    schema: `${FAMILY} CREATE TABLE kept (id int, v text)`,
    edit: [
      "WITH gone AS (DELETE FROM a WHERE id = 3 RETURNING *) INSERT INTO kept SELECT * FROM gone",
      "WITH k AS (SELECT 2 AS id), done (i, w, n) AS (UPDATE a SET v = 'x' WHERE id IN (TABLE k) RETURNING *, 5) INSERT INTO kept SELECT n, w FROM done",
    ],
    changes: ["delete 1 a", "insert 2 kept", "update 1 a"],
  },
  "writes in the WITH of a SELECT": {
    schema: FAMILY,
    edit: [
      "WITH x AS (UPDATE a SET v = 'x' WHERE id = 1), y AS (DELETE FROM c WHERE id = 2 RETURNING id, b + 1, b + 2) SELECT id FROM y",
    ],
    changes: ["delete 1 c", "update 1 a"],
  },
  "values that trade places by way of a third": {
    schema: "CREATE TABLE t (id int PRIMARY KEY, at int UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2)",
    edit: [
      [0, 1],
      [1, 2],
      [2, 1],
    ].map(([at, id]) => `UPDATE t SET at = ${at} WHERE id = ${id}`),
    changes: ["update 2 t"],
  },
  "a MERGE": {
    schema: FAMILY,
    edit: [
      `MERGE INTO a USING (VALUES (1, NULL), (2, 'dos'), (9, 'nine')) s (id, v) ON a.id = s.id
       WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v
       WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v)`,
    ],
    changes: [
      "delete 1 a",
      "delete 2 b cascade",
      "delete 2 c cascade",
      "insert 1 a",
      "update 1 a",
      "update 2 d cascade",
    ],
  },
  "writes through a view of a view, with other names for the columns": {
    schema: `${FAMILY} CREATE VIEW low AS SELECT v AS word, id FROM a WHERE id < 9; CREATE VIEW w (n, said) AS SELECT id, word FROM low`,
    edit: ["UPDATE w SET said = 'x', n = 20 WHERE n = 2", "INSERT INTO w VALUES (8, 'y')", "DELETE FROM w WHERE n = 3"],
    changes: ["delete 1 a", "insert 1 a", "update 1 a", "update 1 b cascade", "update 1 d cascade"],
  },
  "a write through an INSTEAD OF trigger": {
    schema: `${FAMILY} CREATE VIEW w AS SELECT b.id, a.v FROM a JOIN b ON b.a = a.id;
      ${trigger("INSTEAD OF UPDATE ON w", "UPDATE a SET v = NEW.v WHERE v = OLD.v; RETURN NEW")}`,
    edit: ["UPDATE w SET v = 'x' WHERE id = 3"],
    changes: ["update 1 a"],
  },
  "a delete that a trigger turns into an update": {
    schema: FAMILY + trigger("BEFORE DELETE ON a", "UPDATE a SET v = 'gone' WHERE id = OLD.id; RETURN NULL"),
    edit: ["DELETE FROM a WHERE id = 1"],
    changes: ["update 1 a trigger"],
  },
  "what a deferred trigger deletes and updates, in a table with no key": {
    schema: `${FAMILY} ${TWINS} ${trigger("AFTER UPDATE ON a INITIALLY DEFERRED", "IF NEW.v = 'x' THEN DELETE FROM t WHERE a = 1; UPDATE t SET a = 3 WHERE a = 2; END IF; RETURN NULL")}`,
    edit: ["UPDATE a SET v = 'x' WHERE id = 1"],
    changes: ["delete 3 t trigger", "update 1 a", "update 1 t trigger"],
  },
  "a row that a trigger makes for each parent, and would make again": {
    schema: `CREATE TABLE u (id int PRIMARY KEY); CREATE TABLE prefs (u int PRIMARY KEY REFERENCES u ON DELETE CASCADE, v text);
      CREATE TABLE keys (u int REFERENCES u); INSERT INTO u VALUES (1); INSERT INTO prefs VALUES (1, 'own');
      ${trigger("AFTER INSERT ON u", "INSERT INTO prefs VALUES (NEW.id, 'default'); INSERT INTO keys VALUES (NEW.id); RETURN NULL")}`,
    edit: ["DELETE FROM u WHERE id = 1", "INSERT INTO u VALUES (2)"],
    changes: ["delete 1 prefs cascade", "delete 1 u", "insert 1 keys trigger", "insert 1 prefs trigger", "insert 1 u"],
  },
  "a parent that a trigger deletes with its last child": {
    schema: FAMILY + trigger("AFTER DELETE ON c", "DELETE FROM b WHERE id = OLD.b; RETURN NULL"),
    edit: ["DELETE FROM c WHERE id = 2"],
    changes: ["delete 1 b trigger", "delete 1 c"],
  },
  "long values that an update leaves alone, and that triggers change or delete": {
    schema: `CREATE TABLE t (id int PRIMARY KEY, n int, early text, late jsonb, "old" text[]);
      INSERT INTO t SELECT g, 0, long, to_jsonb(long), ARRAY[long] FROM generate_series(1, 4) g,
        (SELECT string_agg(md5(n::text), '#=') AS long FROM generate_series(1, 99) n) l;
      ${trigger("BEFORE UPDATE OF n ON t", "IF NEW.id * NEW.n = 1 THEN NEW.early := '#'; END IF; RETURN NEW", "early")}
      ${trigger("AFTER UPDATE OF n ON t", "UPDATE t SET late = '1' WHERE id = 2 AND NEW.id * NEW.n = 2; DELETE FROM t WHERE id = 3 AND NEW.id * NEW.n = 3; RETURN NULL")}`,
    edit: ["UPDATE t SET n = 1 WHERE id > 0"],
    changes: ["delete 1 t", "update 3 t"],
  },
  "a trigger that catches its own failure": {
    schema: `${FAMILY} ${trigger("AFTER UPDATE ON a", "BEGIN INSERT INTO b VALUES (1, 1); EXCEPTION WHEN unique_violation THEN END; RETURN NULL")}`,
    edit: ["UPDATE a SET v = 'x' WHERE id = 1"],
    changes: ["update 1 a"],
  },
  "a row that a trigger locks, and updates in a subtransaction": {
    schema: `${FAMILY} ${trigger("AFTER INSERT ON b", "PERFORM FROM a FOR KEY SHARE; BEGIN UPDATE a SET v = v || '+' WHERE id = NEW.a; EXCEPTION WHEN others THEN END; RETURN NULL")}`,
    edit: ["INSERT INTO b VALUES (9, 3)"],
    changes: ["insert 1 b", "update 1 a trigger"],
  },
  "names that need quotes, or are pgtalk's own aliases": {
    schema: `CREATE TABLE "Odd ""T""" ("order" int PRIMARY KEY, t text, v text, rel int, tid int, image text, wanted int, "名,前" text);
      CREATE TABLE reached (r int REFERENCES "Odd ""T""" ON DELETE CASCADE, c int, p int);
      INSERT INTO "Odd ""T""" ("order", t) VALUES (1, 'a'), (2, 'b'); INSERT INTO reached VALUES (1, 1, 1)`,
    edit: [
      `UPDATE public."Odd ""T""" SET "名,前" = '$1', t = 'c' WHERE "order" = 2`,
      `DELETE FROM "Odd ""T""" WHERE "order" = 1`,
    ],
    changes: ['delete 1 "Odd ""T"""', "delete 1 reached cascade", 'update 1 "Odd ""T"""'],
  },
};

/** The trial changes nothing, the edit does what the bare statements do, and the undo, run or printed, gives back the very same data. */
export async function play(box: Sandbox, { schema, edit, changes, varies }: Scenario) {
  const original = await box.reset(schema);
  const bare = await box.dumpAfter(edit);
  let previewed;
  const confirm = async () => {
    previewed = await box.dump();
    return true;
  };
  const done = await box.write(edit, { confirm });
  expect(done.told.filter((text) => !text.includes("Planned"))).toEqual([]);
  expect(previewed).toEqual(original);
  expect(tally(done.preview.changes).sort()).toEqual(changes);
  expect(tally(done.changes).sort()).toEqual(changes);
  if (varies) expect(await box.dump()).not.toEqual(original);
  else expect([await box.dump(), done.warnings]).toEqual([bare, []]);
  expect(await box.dumpAfterUndoSql()).toEqual(original);
  expect(await undo(box.db, done.undoId)).toMatchObject({ applied: true, id: done.undoId, warnings: [] });
  expect(await box.dump()).toEqual(original);
}
