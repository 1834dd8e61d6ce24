import { findPostgres, startCluster } from "./cluster.js";

const FALLBACK = `
*** No PostgreSQL server: tests run on PGlite where they can, and each file says what it SKIPS. ***
*** To run them all, set TEST_DATABASE_URL or install PostgreSQL's initdb. ***
`;

/** TEST_DATABASE_URL, else a throwaway cluster, else PGlite, which TEST_DATABASE_URL=pglite also asks for. */
export default async function setup({ provide }) {
  const named = process.env.TEST_DATABASE_URL;
  if (named && named !== "pglite") return provide("serverUrl", named);
  if (!named && findPostgres()) {
    const cluster = await startCluster();
    provide("serverUrl", cluster.url);
    return cluster.stop;
  }
  process.stderr.write(FALLBACK);
  provide("serverUrl", "");
}
