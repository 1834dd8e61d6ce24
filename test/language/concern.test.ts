import { expect, test } from "vitest";
import { concernOf } from "../../src/language/concern.js";

const schema = (...names: string[]): any => ({ tables: names.map((name) => ({ name })) });
const shop = schema("orders", "users", "health_records", "deliveries", "transactions");

test.each([
  ["What's blocking my migration?", "activity"],
  ["why is my ALTER TABLE stuck", "activity"],
  ["What is blocking my transaction?", "activity"],
  ["Is anything wrong?", "health"],
  ["Is the database healthy?", "health"],
  ["What are the slowest queries?", "statements"],
  ["Why is the database so slow?", "tuning"],
])("%s", (question, kind) => expect(concernOf(question, shop)?.kind).toBe(kind));

test.each([
  "why is this slow: SELECT * FROM orders WHERE note = 'Why?'",
  "Why is this query so slow?\n```sql\nSELECT * FROM orders WHERE note = 'Why?'\n```",
  "Why is SELECT * FROM orders WHERE note = 'Why?' so slow?",
  "Speed up SELECT * FROM orders WHERE note = 'Why?'",
])("the statement is found in %j", (question) => {
  expect(concernOf(question, shop)).toEqual({ kind: "tuning", sql: "SELECT * FROM orders WHERE note = 'Why?'" });
});

test.each([
  "How many health records are there?",
  "Which deliveries are slow?",
  "Why is this delivery so slow?",
  "Who is blocked?",
  "Show blocked users",
  "Who is blocking the most users?",
  "Is anything wrong with order 7?",
  "Are there any blocked transactions?",
  "Select the slow deliveries from last week",
  "Make a select of the users from Oslo",
])("%j is about data", (question) => expect(concernOf(question, shop)).toBeUndefined());

test("a word that names a table means its rows", () => {
  expect(concernOf("What are the slowest queries?", schema("search_queries"))).toBeUndefined();
  expect(concernOf("Is the server healthy?", schema("servers"))).toBeUndefined();
});
