import type { CostOptions } from "../agent/cost.js";
import type { AgentEvent } from "../agent/events.js";
import type { Attachment } from "../attachments/attachment.js";
import type { Limits } from "../gateway/limits.js";
import type { ScopeOptions } from "../gateway/scope.js";
import type { ModelOptions } from "../model/options.js";
import type { PrivacyOptions } from "../privacy/columns.js";
import type { SessionStore } from "../store/store.js";
import type { EditOptions } from "./edit-review.js";

/** The options of work that needs no model. */
export interface QueryOptions extends Partial<Limits>, ScopeOptions, PrivacyOptions, CostOptions {
  /** A team's rules, definitions and known-good SQL, in Markdown: the path of a file, or `{ text }`. */
  notes?: string | { text: string } | undefined;
  /** Rules that go into every prompt, as those under `## Always` in the notes do. */
  instructions?: string | string[] | undefined;
  /** CSV and Excel files that statements may read as tables, each named after its file. */
  attachments?: Attachment[] | undefined;
  /** Reads the schema anew first. Otherwise a `Database` reads it once, for its first question. */
  refreshSchema?: boolean | undefined;
  /** Is told of each step as it happens. */
  onEvent?: ((event: AgentEvent) => void) | undefined;
  /** Stops the model, and cancels the running statement on the server. The call rejects with its reason. */
  signal?: AbortSignal | undefined;
}

/**
 * The model, the limits and the privacy of a question. All are optional.
 *
 * @example
 * const options: Options = { provider: "anthropic", private: ["users.email"], maxRows: 200 };
 */
export interface Options extends ModelOptions, QueryOptions {
  /** How many times the model may be called for one question. Default 12. */
  maxSteps?: number | undefined;
  /** How many tokens one question may use over all its calls, in and out. Past it, the call fails with `token_budget`. */
  tokenBudget?: number | undefined;
  /** @internal False: a model without tools is not called to word its result. */
  wording?: boolean | undefined;
}

/**
 * The options of every turn, and where the turns are kept.
 *
 * @example
 * const options: ConversationOptions = { store: await openStore(), session: "sales" };
 */
export interface ConversationOptions extends Options {
  /** Where each turn is saved, and earlier ones are loaded from. Without one, nothing is stored. */
  store?: SessionStore | undefined;
  /** The session's name in the store. Default "default". */
  session?: string | undefined;
  /** What the store calls the database. Default: `user@host:port/database`, or "host" for a `QueryFn`. */
  database?: string | undefined;
}

/** Every option, so that a near miss of one can be refused. The compiler keeps the list whole. */
export const OPTION_NAMES = Object.keys({
  provider: true,
  size: true,
  model: true,
  baseUrl: true,
  api: true,
  apiKey: true,
  contextTokens: true,
  timeoutMs: true,
  maxRows: true,
  maxBytes: true,
  maxStatementBytes: true,
  role: true,
  settings: true,
  tables: true,
  private: true,
  public: true,
  noRows: true,
  maxCost: true,
  allowCostly: true,
  notes: true,
  instructions: true,
  attachments: true,
  refreshSchema: true,
  onEvent: true,
  signal: true,
  maxSteps: true,
  tokenBudget: true,
  wording: true,
  store: true,
  session: true,
  database: true,
  confirm: true,
  propose: true,
  maxChanges: true,
  actingPerson: true,
} satisfies Record<keyof (ConversationOptions & EditOptions), true>);
