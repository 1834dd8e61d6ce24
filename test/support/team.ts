import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll } from "vitest";
import { findPostgres, startCluster } from "./cluster.js";
import { lacks } from "./needs.js";
import { clientOf } from "./serve.js";
import { direct } from "./server.js";

export const lacksCluster = () => lacks(findPostgres(), "PostgreSQL's initdb");
export const passwordOf = (role: string) => `secret of ${role}`;

const clusters: (() => Promise<void>)[] = [];
afterAll(() => Promise.all(clusters.splice(0).map((stop) => stop())));

/**
 * A cluster of the test file's own, where every role but the superuser needs its password. It has `roles`, and then
 * `sql`. Gives the superuser's URL, which serves as the database and as a store.
 *
 * @example
 * const url = await teamDatabase(["support", "analyst"], "CREATE TABLE t (); GRANT SELECT ON t TO analyst");
 * const server = await testServer(url, { login: "postgres" });
 * const analyst = await logIn(server, "analyst");
 * await analyst.post("/api/sql", { sql: "TABLE t" });
 */
export async function teamDatabase(roles: string[], sql = "") {
  const hba = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
  const { url, stop } = await startCluster({ prepare: async (data) => writeFileSync(join(data, "pg_hba.conf"), hba) });
  clusters.push(stop);
  await direct(
    url,
    `${roles.map((role) => `CREATE ROLE "${role}" LOGIN PASSWORD '${passwordOf(role)}';`).join("")}${sql}`,
  );
  return url;
}

/** A client of the API that has logged in as `user`, with its `token`. */
export async function logIn(server: { url: string }, user: string) {
  const { status, body } = await clientOf(server.url).post("/api/login", { user, password: passwordOf(user) });
  if (status !== 200) throw new Error(`${user} cannot log in: ${body.error.message}`);
  return { ...clientOf(server.url, body.token), token: body.token as string };
}
