// A parcel carrier, with views, partitions and some indexes already. `careful` was written before pgtalk's advice for
// it was seen, and pgtalk was not adjusted to it.
export const schema = `
  SELECT setseed(0.2);
  CREATE SCHEMA ops;
  CREATE TYPE ops.state AS ENUM ('booked', 'moving', 'held', 'delivered');
  CREATE TABLE ops.senders (id int PRIMARY KEY, name text NOT NULL, phone text NOT NULL, vat text);
  INSERT INTO ops.senders SELECT i, initcap(md5(i::text)), '+44' || 7000000 + i, 'GB' || i * 7 FROM generate_series(1, 40000) i;
  CREATE TABLE ops.parcels (
    id int PRIMARY KEY, code uuid NOT NULL, sender_id int NOT NULL, depot smallint NOT NULL, state ops.state NOT NULL,
    postcode varchar(8) NOT NULL, grams int NOT NULL, booked_on date NOT NULL, customs jsonb, is_fragile boolean NOT NULL);
  INSERT INTO ops.parcels
  SELECT i, md5(i::text)::uuid, 1 + floor(40000 * random() ^ 3), floor(60 * random()),
    CASE WHEN r < 0.004 THEN 'held' WHEN r < 0.04 THEN 'moving' WHEN r < 0.05 THEN 'booked' ELSE 'delivered' END::ops.state,
    upper(left(md5(random()::text), 6)), 50 + floor(20000 * random()), '2025-01-01'::date + i / 700,
    jsonb_build_object('declaration', 'D' || i * 3), random() < 0.1
  FROM (SELECT i, random() AS r FROM generate_series(1, 250000) i) s;
  CREATE INDEX ON ops.parcels (booked_on);
  CREATE TABLE ops.scans (parcel_id int NOT NULL, driver_id int NOT NULL, at timestamp NOT NULL, kind smallint NOT NULL) PARTITION BY RANGE (at);
  CREATE TABLE ops.scans_1 PARTITION OF ops.scans FOR VALUES FROM (MINVALUE) TO ('2025-05-01');
  CREATE TABLE ops.scans_2 PARTITION OF ops.scans FOR VALUES FROM ('2025-05-01') TO ('2025-09-01');
  CREATE TABLE ops.scans_3 PARTITION OF ops.scans DEFAULT;
  INSERT INTO ops.scans SELECT 1 + i / 2, floor(1500 * random()), '2025-01-01'::timestamp + i * interval '1 min', i % 5 FROM generate_series(1, 499000) i;
  CREATE TABLE ops.charges (id int PRIMARY KEY, parcel_id int NOT NULL, invoice_id int, pence int NOT NULL);
  INSERT INTO ops.charges SELECT i, 1 + floor(250000 * random()), CASE WHEN random() > 0.005 THEN floor(9000 * random()) END, 300 + i % 900
  FROM generate_series(1, 250000) i;
  CREATE VIEW ops.held AS SELECT p.*, s.name FROM ops.parcels p JOIN ops.senders s ON s.id = p.sender_id WHERE state = 'held';`;

export const queries = [
  "SELECT s.* FROM ops.parcels p JOIN ops.scans s ON s.parcel_id = p.id WHERE p.code = md5('777')::uuid ORDER BY s.at",
  "SELECT * FROM ops.held WHERE depot = 12",
  "SELECT * FROM ops.senders WHERE phone = '+447000321' OR vat = 'GB777'",
  "SELECT id FROM ops.parcels WHERE postcode LIKE 'AB12%'",
  "SELECT id FROM ops.parcels WHERE customs ->> 'declaration' = 'D3003'",
  "SELECT kind, count(*) FROM ops.scans WHERE driver_id = 321 AND at >= '2025-06-01' AND at < '2025-06-08' GROUP BY kind",
  "SELECT * FROM ops.parcels WHERE sender_id = 20000 ORDER BY booked_on DESC, id DESC LIMIT 20",
  "SELECT sum(pence) FROM ops.charges WHERE invoice_id = 4000",
  "SELECT p.sender_id, sum(c.pence) FROM ops.charges c JOIN ops.parcels p ON p.id = c.parcel_id WHERE c.invoice_id IS NULL GROUP BY 1",
  `WITH mine AS (SELECT id FROM ops.parcels WHERE sender_id = 31000)
   SELECT id, last.at FROM mine, LATERAL (SELECT at FROM ops.scans WHERE parcel_id = mine.id ORDER BY at DESC LIMIT 1) last`,
  `SELECT id FROM ops.parcels p WHERE booked_on = '2025-03-03' AND NOT EXISTS (SELECT FROM ops.charges c WHERE c.parcel_id = p.id)`,
  "SELECT depot, avg(grams) FROM ops.parcels WHERE NOT is_fragile GROUP BY depot",
];

export const careful = [
  "ops.parcels (code)",
  "ops.parcels (depot) WHERE state = 'held'",
  "ops.parcels (postcode text_pattern_ops)",
  "ops.parcels ((customs ->> 'declaration'))",
  "ops.parcels (sender_id, booked_on, id)",
  "ops.senders (phone)",
  "ops.senders (vat)",
  "ops.scans (parcel_id, at)",
  "ops.scans (driver_id, at)",
  "ops.charges (invoice_id)",
  "ops.charges (parcel_id)",
];
