import { UsageError } from "../errors.js";
import type { Scope } from "./scope.js";

/** What one statement may take. */
export interface Limits {
  /** How long it may run, in milliseconds. Default 15,000. With a `QueryFn`, this is left to the host. */
  timeoutMs: number;
  /** Rows past this many are cut off, and the result says so. Default 1,000. */
  maxRows: number;
  /** The same for the result's size in bytes. Default 16 MiB. */
  maxBytes: number;
  /** A longer statement is refused. Default 100,000 bytes. */
  maxStatementBytes: number;
}

export interface Bounds extends Limits {
  signal: AbortSignal | undefined;
  scope: Scope;
}

const DEFAULTS: Limits = { timeoutMs: 15_000, maxRows: 1000, maxBytes: 16 * 2 ** 20, maxStatementBytes: 100_000 };

/** The most that each can be raised to: Node holds no longer string, and no timer runs longer. */
export const CEILINGS: Limits = {
  timeoutMs: 2_000_000_000,
  maxRows: 2_000_000_000,
  maxBytes: 256 * 2 ** 20,
  maxStatementBytes: 256 * 2 ** 20,
};

/** A statement that waits for a lock queues others behind it, so it gives up soon. */
export const LOCK_TIMEOUT_MS = 3000;

export function resolveLimits(given: Partial<Limits>, base: Limits = DEFAULTS): Limits {
  const limits = { ...DEFAULTS };
  for (const name of Object.keys(DEFAULTS) as (keyof Limits)[]) {
    limits[name] = wholeNumber(name, given[name] ?? base[name], CEILINGS[name]);
  }
  return limits;
}

export function wholeNumber(name: string, value: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= 1 && value <= most) return value;
  throw new UsageError("invalid_option", `${name} must be a whole number from 1 to ${most}, not ${value}.`);
}
