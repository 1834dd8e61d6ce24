import type { Caller } from "../app/caller.js";
import type { QueryOptions } from "../app/options.js";

/** What one process takes on. docs/server.md states each. */
export const LIMITS = {
  bodyBytes: 2 * 2 ** 20,
  questions: { total: 256, perPerson: 64 },
  /** A download holds a connection for as long as its client reads. */
  downloads: { total: 32, perPerson: 8, running: 3 },
  /** A sheet is read in memory. */
  uploads: { total: 16, perPerson: 8, running: 4 },
  /** Each copies tables on the database server, and times queries, which another beside it would disturb. */
  measurements: { total: 4, perPerson: 1, running: 1, maxCopyBytes: 256 * 2 ** 20, mostMs: 120_000 },
  /** A client that neither sends nor takes a byte of a file for this long is cut off. */
  stallMs: 30_000,
  /** What `large` lifts a result to. */
  large: { maxRows: 10_000, maxBytes: 64 * 2 ** 20 },
  /** How long running requests have to finish, once the server is told to stop. */
  drainMs: 25_000,
};

/** Enough for a grid. A limit that the server was started with still holds. */
export function largeLimits({ options }: Caller): QueryOptions {
  return { maxRows: options.maxRows ?? LIMITS.large.maxRows, maxBytes: options.maxBytes ?? LIMITS.large.maxBytes };
}
