import type { Bounds } from "./limits.js";
import type { Cell, Rows } from "./rows.js";

/** A statement with the values of its `$n`, as text. */
export interface Command {
  sql: string;
  values?: Cell[];
  /** Gives only the first `rows`, and leaves the rest for FETCH. DECLARE does the same, but takes no write. */
  portal?: { name: string; rows: number } | undefined;
  /** Gives only its `parameterTypes`, and does not run it. */
  describe?: boolean | undefined;
}

export interface Outcome extends Rows {
  /** How many rows it returned or changed. */
  count: number;
  parameterTypes?: number[];
}

/** An open transaction. It is rolled back when its callback ends, unless that has committed it. */
export interface Transaction {
  /** Runs commands in one round trip. The first that fails spoils the transaction. No result is ever cut short. */
  run(...commands: Command[]): Promise<Outcome[]>;
  /** If this throws a ConnectionError, the commit may or may not have happened. */
  commit(): Promise<void>;
}

export type Isolation = "READ COMMITTED" | "REPEATABLE READ" | "READ COMMITTED READ ONLY" | "READ COMMITTED READ WRITE";

/** What carries SQL to a database once the policy has passed it. */
export type Driver = OwnedDriver | HostDriver;

interface Reader {
  read(command: Command, bounds: Bounds): Promise<Rows>;
}

export interface OwnedDriver extends Reader {
  kind: "owned";
  label: string;
  /** If `isClean` is false at the end, the session holds what a rollback does not undo, and is closed. */
  transaction<T>(
    work: (transaction: Transaction) => Promise<T>,
    bounds: Bounds,
    isolation: Isolation,
    isClean?: () => boolean,
  ): Promise<T>;
  /** Runs a script of many statements, with no policy: only for making and filling a scratch database. */
  script(sql: string): Promise<void>;
  close(): Promise<void>;
}

export interface HostDriver extends Reader {
  kind: "host";
  write(sql: string, bounds: Bounds): Promise<Rows>;
}
