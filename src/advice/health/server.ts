import type { Gateway } from "../../gateway/gateway.js";
import { readRows } from "../read-rows.js";

/** What several checks need to know of the server and the role. */
export interface Server {
  database: string;
  role: string;
  /** As `server_version_num`. */
  version: number;
  pageBytes: number;
  isStandby: boolean;
  /** PGlite, which has one session and no background work. */
  isEmbedded: boolean;
  /** Whether the role is shown what other roles' sessions do. */
  seesAll: boolean;
  /** Whether it may read pg_statistic itself. */
  seesStatistics: boolean;
  /** Whether `track_counts` is on. */
  counts: boolean;
}

const SERVER_SQL = `
  SELECT current_database() AS database, current_user AS role, current_setting('server_version_num')::int AS version,
    current_setting('block_size')::int AS "pageBytes", pg_is_in_recovery() AS "isStandby",
    version() ~* 'emscripten|wasm' AS "isEmbedded", pg_has_role('pg_read_all_stats', 'USAGE') AS "seesAll",
    has_table_privilege('pg_catalog.pg_statistic', 'SELECT') AS "seesStatistics",
    current_setting('track_counts')::bool AS counts`;

export async function readServer(gateway: Gateway): Promise<Server> {
  return (await readRows<Server>(gateway, SERVER_SQL))[0] as Server;
}
