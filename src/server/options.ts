import type { Workspace } from "../app/caller.js";
import type { ClaimMapping } from "./login/claims.js";

export const LOGINS = ["token", "postgres", "oidc"] as const;

export interface OidcOptions extends ClaimMapping {
  issuer: string;
  clientId: string;
  /** A public client has none. */
  clientSecret: string | undefined;
  scope: string;
}

/** Who gets in, and from where. */
export interface LoginOptions {
  /** What tokens are sealed with. Without it, a shared store keeps one, or else the process has its own. */
  secret?: string | undefined;
  loginLifeMs?: number | undefined;
  /** The origin at which people reach the server, if it is not where it listens. */
  publicUrl?: string | undefined;
  /** How many proxies stand in front, each of which adds to `X-Forwarded-For`. */
  proxies?: number | undefined;
  /** For the statements of all who log in as database roles. */
  maxConnections?: number | undefined;
  oidc?: OidcOptions | undefined;
}

export interface ServerOptions extends LoginOptions {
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
  /** pgtalk's own. */
  version: string;
  /** Takes a line for whoever runs the server. It must hold no secret, question, SQL or row. */
  log(line: string): void;
}
