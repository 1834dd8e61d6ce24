import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect, edit, undo } from "../../src/index.js";
import { findPostgres } from "../support/cluster.js";
import { lacks } from "../support/needs.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { findProgram } from "../support/programs.js";
import { PASSWORD, startSecureCluster } from "../support/secure-cluster.js";
import { direct } from "../support/server.js";
import { PROBE, SHOP, sandboxOn, tally } from "./fixtures.js";
import { play, SCENARIOS } from "./scenarios.js";

const newest = process.env.TEST_POSTGRES_18_BIN;
const ready = newest && findPostgres() && findProgram("pgbouncer") && findProgram("openssl");

describe.skipIf(lacks(ready, "pgbouncer, openssl and PostgreSQL 18 (TEST_POSTGRES_18_BIN)"))(
  "on PostgreSQL 18, through PgBouncer in transaction mode, as an ordinary role",
  () => {
    let cluster;
    let bouncer;
    let box;
    const asSuperuser = (sql: string) => direct(cluster.url.replace(/postgres$/, "shop"), sql);
    beforeAll(async () => {
      cluster = await startSecureCluster(newest);
      bouncer = await startPgbouncer(cluster);
      await asSuperuser(`ALTER DATABASE shop OWNER TO app; SET ROLE app; ${PROBE}`);
      box = sandboxOn(await connect(`host=localhost port=${bouncer.port} user=app password=${PASSWORD} dbname=shop`));
    });
    afterAll(async () => {
      await bouncer?.stop();
      await cluster?.stop();
    });

    test.each(Object.entries(SCENARIOS))("undo is exact for %s", (_, scenario) => play(box, scenario));

    test("a MERGE reads an attached file", async () => {
      await box.reset("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)");
      const sql = "MERGE INTO t USING sheet s ON s.id = t.id WHEN MATCHED THEN UPDATE SET n = s.n";
      const { warnings } = await edit(
        box.db,
        { sql },
        { attachments: [{ name: "sheet.csv", content: "id,n\n1,5\n2,6" }] },
      );
      expect([await box.rows("TABLE t"), warnings]).toEqual([[[1, 5]], [expect.stringContaining("row 3 (2)")]]);
    });

    test("undo is exact for a virtual generated column", () =>
      play(box, {
        schema: "CREATE TABLE t (n int, twice int GENERATED ALWAYS AS (2 * n) VIRTUAL); INSERT INTO t VALUES (1), (2)",
        edit: ["UPDATE t SET n = 5 WHERE twice = 2", "DELETE FROM t WHERE n = 2"],
        changes: ["delete 1 t", "update 1 t"],
      }));

    test("undo is exact for a MERGE that deletes what its source lacks, through a view", () =>
      play(box, {
        schema: `${SHOP} CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid'`,
        edit: [
          `MERGE INTO paid p USING (VALUES (1)) s (id) ON p.id = s.id
           WHEN MATCHED THEN UPDATE SET total = 0 WHEN NOT MATCHED BY SOURCE THEN DELETE RETURNING p.id`,
        ],
        changes: ["delete 1 orders", "update 1 orders"],
      }));

    test("rows are followed through partitions that the role may read only by their root", async () => {
      const { schema, edit } = SCENARIOS["rows that a cascade moves between partitions"];
      await box.reset(schema);
      await asSuperuser("ALTER TABLE low OWNER TO postgres; ALTER TABLE high OWNER TO postgres");
      const rows = () => box.rows("SELECT p::text FROM p ORDER BY 1");
      const before = await rows();
      const { changes, undoId } = await box.write([...edit, "UPDATE region SET id = 3 WHERE id = 2"]);
      await undo(box.db, undoId);
      expect([tally(changes), await rows()]).toEqual([["update 2 region", "update 3 p cascade"], before]);
    });

    test("no object, setting or lock is left behind, even where the cluster's identifier is hidden", async () => {
      await box.reset(SHOP);
      await asSuperuser("REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC");
      const traces = () =>
        box.rows(`SELECT (SELECT count(*) FROM pg_depend), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'),
          (SELECT array_agg(name) FROM pg_settings WHERE source = 'session')`);
      const before = await traces();
      await undo(box.db, (await box.write("DELETE FROM customers WHERE id = 1")).undoId);
      expect(await traces()).toEqual(before);
    });

    test.each([
      ["a privilege", "REVOKE ALL ON orders FROM app"],
      ["row security", "ALTER TABLE orders ENABLE ROW LEVEL SECURITY"],
    ])("a cascade that %s hides is counted, and the preview says that undo leaves it", async (_, hide) => {
      await box.reset(SHOP);
      await asSuperuser(`ALTER TABLE orders OWNER TO postgres; GRANT ALL ON orders TO app; ${hide}`);
      const { preview } = await box.write("DELETE FROM customers WHERE id = 1", { confirm: () => false });
      await asSuperuser("DROP TABLE orders");
      expect(tally(preview.changes)).toEqual(["delete 1 customers", "delete 2 orders cascade"]);
      expect(preview.warnings).toEqual([
        expect.stringMatching(/^Undo does not itself reverse 2 rows deleted from orders/),
      ]);
    });

    test("the preview says so if the role may delete a row but not put it back", async () => {
      await box.reset(`${SHOP} REVOKE INSERT ON orders FROM app`);
      const { preview } = await box.write("DELETE FROM orders WHERE id = 1", { confirm: () => false });
      expect(preview).toMatchObject({ undoable: false, warnings: [expect.stringContaining("permission denied")] });
    });
  },
);
