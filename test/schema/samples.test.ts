import { expect, test } from "vitest";
import { ask } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db, run } = await testDatabase(`
  CREATE TABLE parcels (id int PRIMARY KEY, state text, sender text, extra jsonb);
  INSERT INTO parcels SELECT n, CASE WHEN n > 5000 THEN 'Lost' ELSE 'Sent' END, 'Firm ' || n,
    '{"size": "small", "api_key": "zqx-1"}' FROM generate_series(1, 9000) n;
  CREATE TABLE zones (code text, name text);
  INSERT INTO zones VALUES ('US', 'São Tomé'), ('ARE', 'New Town'), ('NW', 'Town')`);
await run("ANALYZE");

test("values past the rows that are read come from statistics, and a secret in JSON is not sampled", async () => {
  const system = (await ask(db, "Hello.", ["Hello."])).system();
  expect(system).toContain("state text /* 'Sent', 'Lost' */");
  expect(system).toContain('"size": "small"');
  expect(system).not.toContain("zqx");
});

test.each([
  ["Which parcels are lost in sao tome?", ["parcels.state = 'Lost'", "zones.name = 'São Tomé'"]],
  ["Who uses the new towns?", ["zones.name = 'New Town'"]],
  ["What is ARE?", ["zones.code = 'ARE'"]],
])("%s is given the stored values that it mentions", async (question, hints) => {
  const { requests } = await ask(db, question, ["I cannot say."]);
  expect(requests[0].messages.at(-1).content.match(/^\w+\.\w+ = .*/gm)).toEqual(hints);
});
