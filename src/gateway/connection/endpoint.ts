import type pg from "pg";

/** Somewhere to connect to. */
export interface Endpoint {
  /** For people, and to tell databases apart: user@host:port/dbname, or "demo". Never holds a secret. */
  readonly label: string;
  /** How many connections may be open at once. */
  readonly capacity: number;
  /** Set for each transaction, under those of the call. A pooler would refuse them at the start of a connection. */
  readonly settings?: Record<string, string>;
  /** Throws a `ConnectionError` that says what to do, or the signal's reason. */
  open(signal?: AbortSignal): Promise<Link>;
  /** Frees what the endpoint itself holds. Whoever opened a link ends it. */
  close(): Promise<void>;
}

export interface Link {
  /** Connected, with an "error" listener, so that a dropped connection never crashes the process. */
  client: pg.Client;
  /** Stops the running statement on the server. Never rejects, and is bounded in time. */
  cancel(): Promise<void>;
}
