import { expect, test } from "vitest";
import { converse } from "../../src/app/conversation.js";
import { askSmall, builtIn, drafting, HARBOUR } from "../agent/harbour.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`${HARBOUR}
  ALTER TABLE ports ADD population int DEFAULT 100, ADD is_tidal boolean DEFAULT false, ADD fullname text DEFAULT 'Port';
  UPDATE ports SET is_tidal = true WHERE name = 'Brest';
  CREATE TABLE pilots (id int PRIMARY KEY, first_name text, last_name text, licensed text, grade text);
  CREATE TABLE shifts (id int PRIMARY KEY, pilot_id int REFERENCES pilots);
  INSERT INTO pilots VALUES (1, 'Ash', 'Fell', 'Y', 'A'), (2, 'Ash', 'Moor', 'N', 'A-2');
  CREATE TABLE buoys (id int PRIMARY KEY, name text, model text, replacement_cost int);
  INSERT INTO buoys VALUES (1, 'Bell', 'XL-40', 90), (2, 'Can', 'XL-20', 30);
  INSERT INTO shifts VALUES (1, 1), (2, 1), (3, 2);`);
const rowsOf = async (sql) => (await db.query(sql)).rows.map((row) => row.join()).sort();

// biome-ignore format: one case a line
test.each([
  ["How many boats are in Bergen?", "SELECT count(*) FROM boats WHERE name = 'Bergen'", ["2"]],
  ["How many boats are in Bergen?", "SELECT count(*) FROM boats WHERE port_id = 'Bergen'", ["2"]],
  ["How many trips carried salt?", "SELECT count(*) FROM trips", ["2"]],
  ["How many boats are there?", "SELECT count(*) FROM boats WHERE length > 14", ["4"]],
  ["How many boats are longer than 10?", "SELECT name FROM boats WHERE length > 10", ["3"]],
  ["How many different cargos are there?", "SELECT count(*) FROM trips", ["3"]],
  ["How many boats have made a trip?", "SELECT count(*) FROM boats JOIN trips ON trips.boat_id = boats.id", ["2"]],
  ["How many skippers have made a trip?", "SELECT count(*) FROM trips", ["2"]],
  ["How many miles were sailed?", "SELECT count(*) FROM trips", ["220"]],
  ["How many boats are there?", "SELECT rig, count(*) FROM boats GROUP BY rig", ["4"]],
  ["How many boats are there in each port?", "SELECT count(*) FROM boats", ["1,Brest", "2,Bergen"]],
  ["What is the average length of boats?", "SELECT length FROM boats", ["14.0000000000000000"]],
  ["What is the ratio of ports to boats?", "SELECT (SELECT count(*) FROM ports) / (SELECT count(*) FROM boats)", ["0.75000000000000000000"]],
  ["Which boat is the longest?", "SELECT name FROM boats ORDER BY length LIMIT 1", ["Petrel"]],
  ["Who is the youngest skipper?", "SELECT name FROM skippers WHERE age = (SELECT max(age) FROM skippers)", ["Rowan"]],
  ["Which boat has the lowest price?", "SELECT name FROM boats ORDER BY length LIMIT 1", ["Auk"]],
  ["Which buoy has the highest replacement cost?", "SELECT name FROM buoys ORDER BY replacement_cost LIMIT 1", ["Bell"]],
  ["Name the two longest boats.", "SELECT name FROM boats ORDER BY length DESC", ["Auk", "Petrel"]],
  ["List the ports.", "SELECT name FROM ports LIMIT 1", ["Bergen", "Brest", "Cadiz"]],
  ["Which boats have a length of at least 15?", "SELECT name FROM boats WHERE length > 15", ["Auk", "Petrel"]],
  ["Which boats have no trips?", "SELECT name FROM boats JOIN trips ON trips.boat_id = boats.id", ["Auk", "Skua"]],
  ["Which boats never carried wool?", "SELECT name FROM boats JOIN trips ON boat_id = boats.id WHERE cargo <> 'wool'", ["Auk", "Petrel", "Skua"]],
  ["Which boats have no trips?", "SELECT name FROM boats JOIN trips ON boat_id = boats.id WHERE trips.id IS NULL", ["Auk", "Skua"]],
  ["Which ports are in Spain?", "SELECT ports.name FROM skippers JOIN ports ON ports.country = skippers.country WHERE ports.country = 'Spain'", ["Cadiz"]],
  ["Which cargo is the most common?", "SELECT cargo FROM trips GROUP BY cargo HAVING count(*) = (SELECT max(count(*)) FROM trips)", ["salt"]],
  ["Which boat is the newest?", "SELECT name FROM boats ORDER BY id DESC LIMIT 1", ["Skua"]],
  ["List the boats with their ports.", "SELECT name, port_name FROM boats", ["Auk,", "Petrel,Bergen", "Skua,Brest", "Tern,Bergen"]],
  ["Which skipper sailed the fewest miles?", "SELECT name, count(*) FROM skippers JOIN trips ON skipper_id = skippers.id GROUP BY name ORDER BY count(*) LIMIT 1", ["Rowan,100"]],
  ["Which ports are in Norway?", "SELECT name FROM ports WHERE country = 'Norway' AND name = 'Norway'", ["Bergen"]],
  ["What is the total of miles for each port?", "SELECT name, sum(miles) FROM boats JOIN trips ON boat_id = boats.id GROUP BY name", ["Bergen,220"]],
  ["How many boats are there?", "SELECT count(*) FROM boats WHERE launch_date > current_date - interval '1 year'", ["4"]],
  ["Which boats have trips?", "SELECT name FROM boats WHERE id NOT IN (SELECT boat_id FROM trips)", ["Petrel", "Tern"]],
  ["Which boats carried both salt and wool?", "SELECT name FROM boats JOIN trips ON boat_id = boats.id WHERE cargo = 'salt' AND cargo = 'wool'", ["Tern"]],
  ["Which boats carried both salt and wool?", "SELECT name FROM boats JOIN trips ON boat_id = boats.id WHERE cargo IN ('salt', 'wool')", ["Tern"]],
  ["Which ports are in Norway or Spain?", "SELECT name FROM ports WHERE country = 'Norway' AND country = 'Spain'", ["Bergen", "Cadiz"]],
  ["Which boats are in Brest?", "SELECT boats.name FROM boats JOIN ports ON ports.id = boats.id WHERE ports.name = 'Brest'", ["Skua"]],
  ["Which skippers have trips?", "SELECT name FROM skippers WHERE id IN (SELECT miles FROM trips)", ["Rowan", "Sorrel"]],
  ["Which skippers have more than 2 trips?", "SELECT name FROM skippers WHERE (SELECT count(*) FROM trips) > 2", ["Sorrel"]],
  ["What is the total length of the boats?", "SELECT sum(length) FROM boats JOIN trips ON boat_id = boats.id JOIN skippers ON skipper_id = skippers.id", ["56"]],
  ["Give the name and age of each skipper.", "SELECT name FROM skippers", ["Rowan,30", "Sorrel,55", "Yarrow,41"]],
  ["Which skipper has the most trips?", "SELECT skipper_id FROM trips GROUP BY skipper_id ORDER BY count(*) DESC LIMIT 1", ["2,Sorrel"]],
  ["Give the names of the ports that have a ketch.", "SELECT boats.name FROM boats JOIN ports ON port_id = ports.id WHERE rig = 'ketch'", ["Bergen"]],
  ["How many ports are there?", "SELECT count(*) FROM ports WHERE country = 'USA'", ["3"]],
  ["What is the total length for each rig?", "SELECT rig, sum(length) FROM boats JOIN trips ON boat_id = boats.id JOIN skippers ON skipper_id = skippers.id GROUP BY rig", ["ketch,35", "sloop,21"]],
  ["How many people live in Bergen?", "SELECT count(*) FROM ports WHERE name = 'Bergen'", ["100"]],
  ["Which ports are tidal?", "SELECT name FROM ports", ["Brest"]],
  ["Which ports are not tidal?", "SELECT name FROM ports", ["Bergen", "Cadiz"]],
  ["How many unlicensed pilots are there?", "SELECT count(*) FROM pilots", ["1"]],
  ["Give the full name of the port in Spain.", "SELECT name FROM ports WHERE country = 'Spain'", ["Cadiz,Port"]],
  ["Show all information about the skippers.", "SELECT name FROM skippers", ["1,Rowan,30,Norway", "2,Sorrel,55,Wales", "3,Yarrow,41,Wales"]],
  ["Which boats have 'et' in their name?", "SELECT name FROM boats", ["Petrel"]],
  ["How many pilots are A-2?", "SELECT count(*) FROM pilots", ["1"]],
])("%s is answered by a suggestion that the model takes, though the draft is %s", async (question, draft, rows) => {
  const { queries, ran } = await askSmall(db, question, draft);
  expect(await rowsOf(queries[0])).toEqual(rows);
  expect(ran.at(-1)).toBe(queries[0]);
});

// biome-ignore format: one case a line
test.each([
  ["How many boats are there?", "SELECT count(*) FROM boats"],
  ["Which boat is the longest?", "SELECT name FROM boats ORDER BY length DESC LIMIT 1"],
  ["Which boats have no trips?", "SELECT name FROM boats WHERE id NOT IN (SELECT boat_id FROM trips)"],
  ["What is the average length of boats in each port?", "SELECT ports.name, avg(length) FROM boats JOIN ports ON port_id = ports.id GROUP BY ports.name"],
  ["Which boats were launched in 2010?", "SELECT name FROM boats WHERE launch_date BETWEEN '2010-01-01' AND '2010-12-31'"],
  ["Trips with the cargo salt", "SELECT count(*) FROM trips WHERE cargo = 'salt'"],
  ["Show the longest boat of each rig.", "SELECT DISTINCT ON (rig) rig, name FROM boats ORDER BY rig, length DESC"],
  ["How many XL-40 buoys are there?", "SELECT count(*) FROM buoys WHERE model = 'XL-40'"],
  ["How many trips has Rowan taken overseas?", "SELECT count(*) FROM trips JOIN skippers ON skipper_id = skippers.id WHERE name = 'Rowan'"],
  ["Wie viele Boote liegen in Bergen?", "SELECT count(*) FROM boats JOIN ports ON port_id = ports.id WHERE ports.name = 'Bergen'"],
])("a sound draft for %s runs as it is, with one model call and no warning", async (question, draft) => {
  expect(await askSmall(db, question, draft)).toMatchObject({ ran: [draft], warnings: [], usage: { calls: 1 } });
});

test.each([
  [
    "this year",
    "launch_date >= date_trunc('year', current_date) AND launch_date < date_trunc('year', current_date) + interval '1 year'",
  ],
  ["yesterday", "launch_date >= current_date - interval '1 day' AND launch_date < current_date"],
  ["in the last year", "launch_date >= current_date - interval '1 year'"],
])("%s means %s", async (period, condition) => {
  const draft = "SELECT count(*) FROM boats WHERE launch_date >= current_date - interval '1 year'";
  const { queries } = await askSmall(db, `How many boats were launched ${period}?`, draft);
  expect(queries).toEqual([`SELECT count(*) FROM boats WHERE ${condition}`]);
});

test.each([
  [
    "Which boats are longer than 13?",
    "SELECT name FROM boats",
    "The question mentions 13, and the query does not use it.",
  ],
  [
    "Which boat is the cheapest?",
    "SELECT name FROM boats",
    "The question asks for the cheapest, and the query does not look for it.",
  ],
  [
    "Which boats are longer than the rest?",
    "SELECT name FROM boats",
    'The question says "longer than", and the query compares nothing so.',
  ],
  [
    "What is the total length of the boats?",
    "SELECT sum(CASE WHEN name = 'Petrel' THEN length * 2 ELSE length END) FROM boats",
    "The query tests for 'Petrel', which the question does not mention.",
  ],
])("what no suggestion cures for %s is a warning", async (question, draft, warning) => {
  expect((await askSmall(db, question, draft)).warnings).toEqual([warning]);
});

const BUSY = "SELECT name FROM skippers JOIN trips ON skipper_id = skippers.id GROUP BY name";

// biome-ignore format: one case a line
test.each([
  ["How many boats are a sloop?", "SELECT count(*) FROM boats WHERE rig = 'sloop'", "now by rig", "SELECT name FROM boats WHERE rig = 'sloop'", ["ketch,2", "sloop,2"]],
  ["How many boats are longer than 10?", "SELECT count(*) FROM boats WHERE length > 10", "now by country", "SELECT count(*) FROM boats", ["Norway,2"]],
  ["List the different cargos.", "SELECT DISTINCT cargo FROM trips", "How many are there?", "SELECT count(*) FROM trips", ["3"]],
  ["Give the age of each skipper.", "SELECT age FROM skippers", "Also show their country.", "SELECT country FROM skippers", ["Norway,30", "Wales,41", "Wales,55"]],
  ["Which skippers have more than 2 trips?", `${BUSY} HAVING count(*) > 2`, "Sort them by name.", `${BUSY} ORDER BY name`, ["Sorrel"]],
  ["Which skippers from Wales have an age over 50?", "SELECT name FROM skippers WHERE country = 'Wales' AND age > 50", "What is the highest id?", "SELECT max(id) FROM skippers WHERE country = 'Wales'", ["2"]],
  ["Which skippers are from Wales?", "SELECT name FROM skippers WHERE country = 'Wales'", "How many skippers are there?", "SELECT count(*) FROM skippers", ["3"]],
])("after %s (%s), the follow-up %s is answered", async (first, before, question, draft, rows) => {
  drafting(builtIn(before), builtIn(draft));
  const chat = await converse(db, { wording: false });
  await chat.ask(first);
  expect(await rowsOf((await chat.ask(question)).queries[0])).toEqual(rows);
});
