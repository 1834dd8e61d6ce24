import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";

/** The folder that holds `initdb`: on the PATH, or where Debian keeps it. */
export function findPostgres() {
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((v) => join(debian, v, "bin"))];
  return folders.find((folder) => existsSync(join(folder, "initdb")));
}

/** PostgreSQL and PgBouncer refuse to run as root, so root runs them as `nobody`. */
export const serverUser =
  process.getuid?.() === 0
    ? { uid: Number(execFileSync("id", ["-u", "nobody"])), gid: Number(execFileSync("id", ["-g", "nobody"])) }
    : undefined;

/** A new temporary folder that a server may write to. */
function serverFolder() {
  const folder = mkdtempSync(join(tmpdir(), "pgtalk-server-"));
  if (serverUser) chownSync(folder, serverUser.uid, serverUser.gid);
  return folder;
}

export async function freePort() {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A throwaway cluster on loopback. `prepare` may change its data folder before it starts. */
export async function startCluster({ bin = findPostgres() ?? "", prepare = async (_data: string) => {} } = {}) {
  const folder = serverFolder();
  const data = join(folder, "data");
  const port = await freePort();
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(bin, program), args, { ...serverUser, cwd: folder });
  const control = (...args: string[]) => run("pg_ctl", "-D", data, "-l", join(folder, "log"), "-w", ...args);

  await run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync");
  appendFileSync(
    join(data, "postgresql.conf"),
    `port = ${port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '${folder}'\nfsync = off\n`,
  );
  await prepare(data);
  await control("start");
  return {
    url: `postgresql://postgres@127.0.0.1:${port}/postgres`,
    port,
    folder,
    data,
    run,
    restart: () => control("restart", "-m", "fast"),
    async stop() {
      await control("stop", "-m", "immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
