import type { Attachment } from "../attachments/attachment.js";
import { UsageError } from "../errors.js";
import { checkOptionNames } from "../option-names.js";
import { AttachedFiles } from "./attach.js";
import type { Endpoint } from "./connection/endpoint.js";
import { serverEndpoint } from "./connection/server.js";
import type { OwnedDriver } from "./driver.js";
import { Gateway, type GatewayOptions } from "./gateway.js";
import { hostDriver, type QueryFn } from "./host-driver.js";
import { ownedDriver } from "./owned-driver.js";
import { type JsonValue, jsonRows } from "./rows.js";

/**
 * Connections that pgtalk owns. One `Database` serves many questions at once.
 *
 * @example
 * const { rows } = await db.query("SELECT count(*) FROM orders", { timeoutMs: 2000 });
 */
export interface Database {
  /** Runs one read through the gateway, with no model. */
  query(
    sql: string,
    options?: GatewayOptions & { attachments?: Attachment[] | undefined },
  ): Promise<{ columns: string[]; rows: JsonValue[][]; truncated: boolean }>;
  /** Waits for running statements, then closes every connection. */
  close(): Promise<void>;
}

/** Where questions are answered from. */
export type DataSource = Database | QueryFn;

const GATEWAY_OPTIONS = "role settings tables attachments signal timeoutMs maxRows maxBytes maxStatementBytes".split(
  " ",
);

// Kept off the object, so that a Database offers no way around the gateway.
const drivers = new WeakMap<object, OwnedDriver>();

/**
 * Connects as psql would: to a URL, to `key=value` pairs, or with no argument to what the `PG*` variables name.
 *
 * @example
 * const db = await connect("postgresql://reader@localhost/shop");
 */
export async function connect(connection?: string, options: { signal?: AbortSignal } = {}): Promise<Database> {
  return openDatabase(await serverEndpoint(connection), options.signal);
}

/** @internal */
export async function openDatabase(endpoint: Endpoint, signal?: AbortSignal): Promise<Database> {
  return databaseOn(await ownedDriver(endpoint, signal));
}

/** @internal */
export function databaseOn(driver: OwnedDriver): Database {
  const database: Database = {
    async query(sql, options) {
      checkOptionNames(options, GATEWAY_OPTIONS);
      const gateway = await new AttachedFiles().attach(new Gateway(driver, options), options?.attachments);
      const result = await gateway.read(sql);
      return { columns: result.columns, rows: jsonRows(result), truncated: result.truncated };
    },
    close: () => driver.close(),
  };
  drivers.set(database, driver);
  return database;
}

/** @internal */
export function gatewayFor(source: DataSource, options?: GatewayOptions): Gateway {
  const driver = typeof source === "function" ? hostDriver(source) : drivers.get(source);
  if (!driver) throw new UsageError("invalid_source", "The source must be a QueryFn, or a Database from connect().");
  return new Gateway(driver, options);
}
