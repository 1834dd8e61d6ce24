import type { AttachedFiles } from "../gateway/attach.js";
import type { Database } from "../gateway/database.js";
import { resolveLimits } from "../gateway/limits.js";
import type { ScopeOptions } from "../gateway/scope.js";
import type { Store } from "../store/store.js";
import type { EditOptions } from "./edit-review.js";
import type { Options } from "./options.js";
import { Session } from "./session.js";

/** What all the people on one server share. */
export interface Workspace {
  /** The server's own connections. It has none where each person logs in as a database role. */
  database: Database | undefined;
  /** What the store calls the database. It is the same for everyone, whichever role they connect as. */
  label: string;
  store: Store;
  /** The model, limits, privacy, role and settings that the server was started with. */
  options: Options & Pick<EditOptions, "maxChanges">;
}

/** A person, as a login knows them. Their `role` replaces the workspace's, and their `settings` are laid over its own. */
export interface Identity extends Pick<ScopeOptions, "role" | "settings"> {
  /** The same at every login and in every process. It keeps chats apart, and tells an author from an approver. */
  id: string;
  /** For showing. */
  name: string;
  /** Their own connections, where they log in as a database role. */
  database?: Database | undefined;
  /** Their role's own `statement_timeout`. It holds where it is the shorter. */
  timeoutMs?: number | undefined;
  /** A digest of their role's own settings, which the server applies and pgtalk does not. */
  tenant?: string | undefined;
}

/** All that a request may add to the workspace's options. */
export type RequestOptions = Pick<Options, "signal" | "onEvent" | "attachments">;

interface ChatParts {
  turns?: Pick<Store, "load" | "append"> | undefined;
  files?: AttachedFiles | undefined;
}

/** One person in a workspace. A session that is opened here has their rights, and nobody else's. */
export class Caller {
  readonly id: string;
  readonly name: string;
  readonly database: Database;
  readonly tenant: Identity["tenant"];
  /** The workspace's options, under this person's role and settings. */
  readonly options: Workspace["options"];

  constructor(
    readonly workspace: Workspace,
    { id, name, database, role, settings, timeoutMs, tenant }: Identity,
  ) {
    const shared = workspace.options;
    const connections = database ?? workspace.database;
    if (!connections) throw new TypeError("Neither the person nor the workspace has a database.");
    this.id = id;
    this.name = name;
    this.database = connections;
    this.tenant = tenant;
    this.options = { ...shared, role: role ?? shared.role, settings: { ...shared.settings, ...settings } };
    if (timeoutMs) this.options.timeoutMs = Math.min(timeoutMs, resolveLimits(shared).timeoutMs);
  }

  /** It has the store, for edits and proposals. It loads and saves no turn, unless it is given a chat's. */
  open({ signal, onEvent, attachments }: RequestOptions = {}, { turns, files }: ChatParts = {}): Promise<Session> {
    const { store, label } = this.workspace;
    const options = { ...this.options, signal, onEvent, attachments, database: label };
    const how = { saved: turns !== undefined, files, longLived: true };
    return Session.open(this.database, { ...options, store: turns ? { ...store, ...turns } : store }, how);
  }
}
