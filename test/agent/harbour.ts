import { vi } from "vitest";
import { answer } from "../../src/index.js";
import type { ModelRequest, Reply } from "../../src/model/model.js";
import * as open from "../../src/model/open.js";

/** Small enough to know every answer by heart. */
export const HARBOUR = `
CREATE TYPE rig AS ENUM ('sloop', 'ketch');
CREATE TABLE ports (id serial PRIMARY KEY, name text, country text);
CREATE TABLE boats (
  id int PRIMARY KEY, name text, port_id int REFERENCES ports, length int, crew_count int, rig rig, launch_date date,
  price numeric, hull_no text);
CREATE TABLE skippers (id int PRIMARY KEY, name text, age int, country text);
CREATE TABLE trips (
  id int PRIMARY KEY, boat_id int REFERENCES boats, skipper_id int REFERENCES skippers, miles int, cargo text);
INSERT INTO ports VALUES (1, 'Bergen', 'Norway'), (2, 'Brest', 'France'), (3, 'Cadiz', 'Spain');
INSERT INTO boats VALUES
  (1, 'Tern', 1, 12, 3, 'sloop', '2001-05-01', 500, '7'), (2, 'Petrel', 1, 20, 5, 'ketch', '2010-05-01', NULL, '8'),
  (3, 'Skua', 2, 9, 2, 'sloop', '2020-05-01', 900, '9'), (4, 'Auk', NULL, 15, 4, 'ketch', '2015-05-01', 100, '10');
INSERT INTO skippers VALUES (1, 'Rowan', 30, 'Norway'), (2, 'Sorrel', 55, 'Wales'), (3, 'Yarrow', 41, 'Wales');
INSERT INTO trips VALUES (1, 1, 1, 100, 'salt'), (2, 1, 2, 40, 'timber'), (3, 2, 2, 70, 'salt'), (4, 1, 2, 10, 'wool');`;

export type Draft = string | (Partial<Reply> & { sql: string });

/**
 * Stands in for a model without tools. It writes the drafts in turn, and then the last one again. Asked for one token
 * after an offer, it goes on with the suggestion, or with its own draft if `stubborn` is among the drafts.
 */
export function drafting(...script: (Draft | typeof stubborn)[]) {
  const drafts = script.filter((each) => each !== stubborn) as Draft[];
  const requests: ModelRequest[] = [];
  let written = "";
  const counts = { calls: [], cutOff: false, inputTokens: 1, outputTokens: 1 };
  vi.spyOn(open, "openModel").mockResolvedValue({
    name: "scripted",
    contextTokens: 8192,
    callsTools: false,
    async reply(request) {
      if (request.maxTokens === 1) {
        const offered = /```sql\n.*;/s.exec(request.messages.at(-1)?.text ?? "")?.[0] ?? "```sql\nSELECT NULL;";
        return { ...counts, text: script.includes(stubborn) ? `${written};` : offered, forks: [] };
      }
      const draft = drafts[Math.min(requests.push(request), drafts.length) - 1];
      const { sql, ...rest } = typeof draft === "string" ? { sql: draft } : draft;
      written = `\`\`\`sql\n${sql}`;
      return { ...counts, text: written, ...rest };
    },
  });
  return requests;
}

export const stubborn = Symbol("stubborn");

/** A draft of a model that tells which tokens it passed over, as the built-in one does. */
export function builtIn(draft) {
  return draft === stubborn ? draft : { forks: [], ...(typeof draft === "string" ? { sql: draft } : draft) };
}

export function askSmall(db, question: string, ...drafts: (Draft | typeof stubborn)[]) {
  return askRemote(db, question, ...drafts.map(builtIn));
}

export async function askRemote(db, question: string, ...drafts: Draft[]) {
  const requests = drafting(...drafts);
  const ran: string[] = [];
  const onEvent = (event) => event.type === "query" && ran.push(event.sql);
  return { ...(await answer(db, question, { wording: false, onEvent })), requests, ran };
}
