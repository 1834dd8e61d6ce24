-- Each object named bad_… is a fault. All the others are decoys: sound, but like a fault at first sight.
CREATE TABLE parent (id int PRIMARY KEY, part int, UNIQUE (id, part));
INSERT INTO parent VALUES (1, 1);

CREATE TABLE items (id int PRIMARY KEY, a int NOT NULL, b int, c int, d int, e int, f int, t text, u text, v text);
INSERT INTO items (id, a, b) VALUES (1, 1, 0), (2, 2, 0);
CREATE INDEX twin ON items (b);
CREATE INDEX bad_twin ON items (b);
CREATE INDEX "bad_""Twin""
three" ON items (b);
CREATE INDEX bad_twin_of_key ON items (id);
CREATE UNIQUE INDEX unique_twin_of_key ON items (id);
CREATE INDEX bad_shortest ON items (c);
CREATE INDEX bad_shorter ON items (c, d);
CREATE INDEX longest ON items (c, d, e);
CREATE INDEX other_column_order ON items (d, c);
CREATE UNIQUE INDEX unique_prefix ON items (a);
CREATE INDEX after_unique ON items (a, b);
CREATE INDEX plain_text ON items (t, e);
CREATE INDEX other_class ON items (t text_pattern_ops);
CREATE INDEX other_collation ON items (t COLLATE "POSIX");
CREATE INDEX other_order ON items (t DESC);
CREATE INDEX other_method ON items USING hash (t);
CREATE INDEX with_include ON items (t) INCLUDE (f);
CREATE INDEX with_predicate ON items (t) WHERE e = 1;
CREATE INDEX other_predicate ON items (t) WHERE e = 2;
CREATE INDEX bad_same_predicate ON items (t) WHERE      e = 2;
CREATE INDEX by_lower ON items (lower(u));
CREATE INDEX by_upper ON items (upper(u));
CREATE INDEX bad_by_lower ON items (   lower(u));
CREATE INDEX brin_one ON items USING brin (f);
CREATE INDEX brin_two ON items USING brin (f, e);
CREATE INDEX bad_twin_of_clustered ON items (v);
CREATE INDEX clustered ON items (v);
ALTER TABLE items CLUSTER ON clustered;

CREATE TABLE scanned (a int, b int);
CREATE INDEX scanned_prefix ON scanned (a);
SET enable_seqscan = off;
SELECT FROM scanned WHERE a = 1;
RESET enable_seqscan;
CREATE INDEX never_scanned ON scanned (a, b);

CREATE TABLE events (k int NOT NULL, a int, b int, c int) PARTITION BY LIST (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2, 3) PARTITION BY LIST (k);
CREATE TABLE events_3 PARTITION OF events_2 FOR VALUES IN (3);
CREATE INDEX events_a ON events (a);
CREATE INDEX bad_partitioned_twin ON events (a);
CREATE INDEX bad_twin_of_part ON events_1 (a);
CREATE INDEX own_of_partition ON events_1 (a, c);
CREATE INDEX bad_incomplete ON ONLY events (b) WHERE c > 0;
ALTER TABLE ONLY events ADD CONSTRAINT bad_incomplete_key PRIMARY KEY (k);

CREATE TABLE bad_child AS SELECT 1 AS "Parent", 1 AS other FROM generate_series(1, 20000);
ALTER TABLE bad_child ADD FOREIGN KEY ("Parent") REFERENCES parent NOT VALID;
CREATE INDEX key_comes_second ON bad_child (other, "Parent");
CREATE INDEX key_of_some_rows ON bad_child ("Parent") WHERE other = 2;
CREATE TABLE covered AS SELECT n AS id, 1 AS part, 1 AS sparse, n AS x, n AS y, n AS z, n AS w FROM generate_series(1, 20000) n;
ALTER TABLE covered ADD FOREIGN KEY (id, part) REFERENCES parent (id, part) NOT VALID,
  ADD FOREIGN KEY (sparse) REFERENCES parent NOT VALID;
CREATE INDEX key_reversed ON covered (part, id);
CREATE INDEX key_not_null ON covered (sparse) WHERE sparse IS NOT NULL;
CREATE INDEX idle ON covered (x);
CREATE UNIQUE INDEX idle_unique ON covered (y);
CREATE INDEX idle_expression ON covered ((y + 1));
CREATE INDEX idle_cover ON covered (z);
CREATE INDEX bad_idle_twin ON covered (z);
CREATE INDEX idle_original ON covered (w);
CREATE INDEX bad_leftover ON covered (w);
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'bad_leftover'::regclass;
CREATE TABLE small_child (id int REFERENCES parent);
CREATE TABLE bad_partitioned_child (k int, id int REFERENCES parent) PARTITION BY LIST (k);
CREATE TABLE child_1 PARTITION OF bad_partitioned_child FOR VALUES IN (1);
CREATE TABLE child_2 PARTITION OF bad_partitioned_child FOR VALUES IN (2);
CREATE INDEX adopted ON child_2 (id);
INSERT INTO child_1 SELECT 1 FROM generate_series(1, 20000);

CREATE TABLE serials (id serial PRIMARY KEY, tiny smallint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME bad_identity), big bigserial);
ALTER SEQUENCE serials_id_seq RENAME TO bad_serial;
CREATE TABLE serial_child (id int REFERENCES serials);
CREATE SEQUENCE bad_default;
CREATE SEQUENCE bad_descending INCREMENT -1;
CREATE SEQUENCE bad_capped MAXVALUE 1000;
CREATE SEQUENCE bad_restarted AS int;
CREATE SEQUENCE bad_cycling_too_late CYCLE;
CREATE SEQUENCE bad_referred;
CREATE SEQUENCE cycling MAXVALUE 32767 CYCLE;
CREATE SEQUENCE computed;
CREATE SEQUENCE from_below AS int MINVALUE -2147483648;
CREATE DOMAIN key AS int;
CREATE TABLE defaults (
  a key DEFAULT nextval('bad_default'), b int DEFAULT nextval('bad_descending'), c int DEFAULT nextval('bad_cycling_too_late'),
  d bigint UNIQUE DEFAULT nextval('bad_referred'), e smallint DEFAULT nextval('cycling'), f smallint DEFAULT nextval('computed') % 10);
CREATE TABLE referrer (d int REFERENCES defaults (d));
SELECT setval(name::regclass, 2100000000) FROM unnest('{bad_serial,serials_big_seq,bad_default,bad_cycling_too_late,bad_referred,computed}'::text[]) name;
SELECT setval('bad_identity', 26000), setval('bad_descending', -2100000000), setval('bad_capped', 990), setval('cycling', 32000),
  setval('from_below', 1200000000);
ALTER SEQUENCE bad_restarted RESTART 2147483000;

CREATE TABLE bad_dead AS SELECT generate_series(1, 12000) AS id;
CREATE TABLE bad_bloated (id int, filler text) WITH (fillfactor = 100);
INSERT INTO bad_bloated SELECT n, repeat('x', 1500) FROM generate_series(1, 6000) n;
DELETE FROM bad_bloated WHERE id % 50 <> 0;
CREATE TABLE roomy (filler text) WITH (fillfactor = 10);
INSERT INTO roomy SELECT repeat('x', 500) FROM generate_series(1, 1300);
CREATE TABLE bad_unvacuumed WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 20000) AS id;
CREATE TABLE bad_stale (id int);

-- Within one transaction, the counts of these rows are sure to arrive after the ANALYZE.
CREATE TABLE just_loaded (id int);
BEGIN;
INSERT INTO just_loaded SELECT generate_series(1, 20000);
ANALYZE just_loaded;
COMMIT;
-- The index brings the planner's count of rows up to date, but not the statistics.
CREATE TABLE bad_analyzed_empty (id int);
ANALYZE bad_analyzed_empty;
INSERT INTO bad_analyzed_empty SELECT generate_series(1, 20000);
CREATE UNIQUE INDEX ON bad_analyzed_empty (id);
CREATE TABLE bad_analyzed_small (id int);
INSERT INTO bad_analyzed_small SELECT generate_series(1, 100);
ANALYZE bad_analyzed_small;
INSERT INTO bad_analyzed_small SELECT generate_series(1, 21000);
CREATE INDEX ON bad_analyzed_small (id) WHERE id IS NULL;
