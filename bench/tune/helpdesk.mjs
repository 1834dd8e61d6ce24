// A help desk, with the queries of its pages and jobs. `careful` was written before pgtalk's advice for it was seen.
export const schema = `
  SELECT setseed(0.1);
  CREATE TABLE people (id int PRIMARY KEY, account_id int NOT NULL, email varchar(200) NOT NULL, name text NOT NULL);
  INSERT INTO people SELECT i, 1 + i % 500, 'Person' || i || '@Example.com', md5(i::text) FROM generate_series(1, 60000) i;
  CREATE TABLE tickets (
    id int PRIMARY KEY, account_id int NOT NULL, requester_id int NOT NULL, assignee_id int, status text NOT NULL,
    subject text NOT NULL, tags text[] NOT NULL, fields jsonb NOT NULL, created_at timestamptz NOT NULL, due_at timestamptz);
  INSERT INTO tickets
  SELECT i, 1 + floor(500 * random() ^ 2), 1 + floor(60000 * random()), CASE WHEN random() > 0.01 THEN 1 + floor(800 * random()) END,
    CASE WHEN r < 0.02 THEN 'open' WHEN r < 0.03 THEN 'pending' ELSE 'closed' END,
    'printer issue word' || floor(20000 * random()), ARRAY['tag' || floor(900 * random()), 'tag' || floor(20 * random())],
    jsonb_build_object('order', 'A' || floor(100000 * random()), 'channel', (ARRAY['web', 'mail'])[1 + i % 2]),
    '2024-01-01'::timestamptz + i * interval '3 min', '2024-01-03'::timestamptz + i * interval '3 min'
  FROM (SELECT i, random() AS r FROM generate_series(1, 200000) i) s;
  CREATE TABLE comments (id int PRIMARY KEY, ticket_id int NOT NULL, author_id int NOT NULL, body text NOT NULL, created_at timestamptz NOT NULL);
  INSERT INTO comments SELECT i, least(200000, 1 + i / 2 + floor(300 * random())), 1 + floor(60000 * random()), md5(i::text),
    '2024-01-01'::timestamptz + i * interval '90 s' FROM generate_series(1, 400000) i;
  CREATE TABLE outbox (id int PRIMARY KEY, ticket_id int NOT NULL, queued_at timestamptz NOT NULL, sent_at timestamptz);
  INSERT INTO outbox SELECT i, i, '2024-01-01'::timestamptz + i * interval '1 min',
    CASE WHEN random() > 0.002 THEN '2024-01-02'::timestamptz + i * interval '1 min' END FROM generate_series(1, 150000) i;`;

export const queries = [
  "SELECT * FROM people WHERE lower(email) = 'person4711@example.com'",
  "SELECT * FROM tickets WHERE account_id = 312 ORDER BY created_at DESC LIMIT 25",
  "SELECT count(*) FROM tickets WHERE account_id = 77 AND created_at >= '2024-06-01' AND created_at < '2024-07-01'",
  "SELECT * FROM tickets WHERE assignee_id = 45 AND status = 'open' ORDER BY due_at LIMIT 50",
  "SELECT id FROM tickets WHERE status = 'open' AND due_at < '2024-02-01' ORDER BY due_at LIMIT 100",
  "SELECT t.id, t.subject FROM people p JOIN tickets t ON t.requester_id = p.id WHERE lower(p.email) = 'person99@example.com'",
  "SELECT c.body, p.name FROM comments c JOIN people p ON p.id = c.author_id WHERE c.ticket_id = 150000 ORDER BY c.created_at",
  `SELECT t.id, (SELECT max(created_at) FROM comments c WHERE c.ticket_id = t.id) FROM tickets t
   WHERE t.account_id = 400 ORDER BY t.created_at DESC LIMIT 10`,
  "SELECT id, subject FROM tickets WHERE tags @> ARRAY['tag731']",
  `SELECT id FROM tickets WHERE fields @> '{"order": "A4242"}'`,
  "SELECT id FROM tickets WHERE to_tsvector('simple', subject) @@ to_tsquery('simple', 'word1234')",
  "SELECT id FROM outbox WHERE sent_at IS NULL ORDER BY queued_at LIMIT 20",
  "SELECT status, count(*) FROM tickets GROUP BY status",
  "SELECT * FROM tickets WHERE id = 1234",
];

export const careful = [
  "people (lower(email))",
  "tickets (account_id, created_at)",
  "tickets (assignee_id, due_at) WHERE status = 'open'",
  "tickets (due_at) WHERE status = 'open'",
  "tickets (requester_id)",
  "tickets USING gin (tags)",
  "tickets USING gin (fields jsonb_path_ops)",
  "tickets USING gin (to_tsvector('simple', subject))",
  "comments (ticket_id, created_at)",
  "outbox (queued_at) WHERE sent_at IS NULL",
];
