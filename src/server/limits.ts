/** What one process takes on. docs/server.md states each. */
export const LIMITS = {
  bodyBytes: 2 * 2 ** 20,
  /** How long running requests have to finish, once the server is told to stop. */
  drainMs: 25_000,
};
