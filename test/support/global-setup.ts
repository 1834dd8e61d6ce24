import { findPostgres, startCluster } from "./cluster.js";

export default async function setup({ provide }) {
  if (process.env.TEST_DATABASE_URL) return provide("serverUrl", process.env.TEST_DATABASE_URL);
  if (findPostgres()) {
    const cluster = await startCluster();
    provide("serverUrl", cluster.url);
    return cluster.stop;
  }
  provide("serverUrl", "");
}
