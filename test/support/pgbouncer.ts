import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, serverUser } from "./cluster.js";
import { findProgram } from "./programs.js";
import { PASSWORD } from "./secure-cluster.js";

/** PgBouncer in transaction mode, with TLS, before a secure cluster. All its clients share one server connection. */
export async function startPgbouncer({ folder, port: serverPort }) {
  const port = await freePort();
  writeFileSync(join(folder, "users.txt"), `"app" "${PASSWORD}"\n`);
  writeFileSync(
    join(folder, "pgbouncer.ini"),
    [
      "[databases]",
      `shop = host=127.0.0.1 port=${serverPort}`,
      `as_superuser = host=127.0.0.1 port=${serverPort} dbname=shop user=postgres`,
      "[pgbouncer]",
      "listen_addr = 127.0.0.1",
      `listen_port = ${port}`,
      "unix_socket_dir =",
      "auth_type = scram-sha-256",
      "auth_file = users.txt",
      "pool_mode = transaction",
      "default_pool_size = 1",
      "client_tls_sslmode = require",
      "client_tls_cert_file = server.crt",
      "client_tls_key_file = server.key",
    ].join("\n"),
  );
  const child = spawn(findProgram("pgbouncer") ?? "", ["pgbouncer.ini"], { ...serverUser, cwd: folder });
  const exited = once(child, "exit");
  let log = "";
  await new Promise<void>((resolve, reject) => {
    child.stderr.on("data", (text) => {
      log += text;
      if (log.includes("process up")) resolve();
    });
    exited.then(() => reject(new Error(`PgBouncer stopped: ${log}`)), reject);
  });
  return {
    port,
    async stop() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
