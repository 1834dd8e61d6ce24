import type { Workspace } from "../app/caller.js";

export const LOGINS = ["token", "postgres", "oidc"] as const;

export interface ServerOptions {
  workspace: Workspace;
  host: string;
  /** 0 takes a free one. */
  port: number;
  login: (typeof LOGINS)[number];
  allowEdits: boolean;
  /** Whether an edit, or its undo, takes two people. */
  approval: boolean;
  /** The connection string of the workspace's database. The demo has none. */
  dbUrl: string | undefined;
  /** Whether the store is in PostgreSQL, where other processes may share it. */
  sharedStore: boolean;
  /** pgtalk's own. */
  version: string;
  /** Takes a line for whoever runs the server. It must hold no secret, question, SQL or row. */
  log(line: string): void;
}
