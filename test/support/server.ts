import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import pg from "pg";
import { afterAll, inject } from "vitest";
import { lacks } from "./needs.js";

export const serverUrl: string = inject("serverUrl");
export const lacksServer = () => lacks(serverUrl, "a PostgreSQL server: set TEST_DATABASE_URL, or install initdb");

export const awkward = readFileSync(new URL("../fixtures/awkward.sql", import.meta.url), "utf8");

/** Runs SQL behind pgtalk's back, and gives the last statement's rows as the server's text. */
export async function direct(url: string, sql: string) {
  const client = new pg.Client({ connectionString: url, types: { getTypeParser: () => (text: string) => text } });
  await client.connect();
  try {
    return [await client.query({ text: sql, rowMode: "array" })].flat().at(-1)?.rows ?? [];
  } finally {
    await client.end();
  }
}

const made: string[] = [];
afterAll(async () => {
  for (const name of made.splice(0)) await direct(serverUrl, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);
});

/** The URL of a new database that holds `sql`. It is dropped when the test file ends. */
export async function freshDatabase(sql = awkward) {
  const name = `pgtalk_test_${randomBytes(6).toString("hex")}`;
  await direct(serverUrl, `CREATE DATABASE ${name}`);
  made.push(name);
  const url = new URL(serverUrl);
  url.pathname = `/${name}`;
  await direct(url.href, sql);
  return url.href;
}
