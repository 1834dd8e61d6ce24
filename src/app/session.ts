import type { QueryContext } from "../agent/context.js";
import { costLimit } from "../agent/cost.js";
import { Privacy, type PrivacyMemory } from "../analysis/privacy.js";
import { messageOf } from "../errors.js";
import { AttachedFiles } from "../gateway/attach.js";
import { type DataSource, gatewayFor } from "../gateway/database.js";
import type { Gateway } from "../gateway/gateway.js";
import { resolveScope } from "../gateway/scope.js";
import { loadNotes } from "../notes/notes.js";
import { checkOptionNames } from "../option-names.js";
import { attachedSamples, withAttached } from "../schema/attached.js";
import { SchemaCache } from "../schema/cache.js";
import { SchemaCaches } from "../schema/caches.js";
import { schemaChanges } from "../schema/changes.js";
import type { SessionKey } from "../store/store.js";
import type { Turn } from "../store/turn.js";
import { SessionModel } from "./model.js";
import { type ConversationOptions, OPTION_NAMES, type Options } from "./options.js";

/** A `Database` is one database for life, so its conversations share its caches. A `QueryFn` need not be. */
const caches = new WeakMap<object, SchemaCaches>();

/** Has a `Database` keep its schema and samples there, as one of many that share a limit. */
export function useCaches(database: DataSource, held: SchemaCaches): void {
  caches.set(database, held);
}

interface Opening {
  /** False: the store is for edits alone. */
  saved?: boolean;
  /** Attachments that an earlier session has read. */
  files?: AttachedFiles | undefined;
  /** Its process outlives migrations, so the schema is read again when the catalogue has changed. */
  longLived?: boolean;
}

/** Who acts, on which database, and the turns so far. Everything in `app/` that a person can do takes one. */
export class Session {
  readonly model = new SessionModel();
  readonly #everPrivate: PrivacyMemory = new Map();
  readonly #files: AttachedFiles;
  /** What the user has been told of faults in reading the schema. */
  readonly #reported = new Set<string>();
  /** Whether it has read the schema. A session's own `refreshSchema` is for its first read. */
  #hasRead = false;

  /** Starts a session, or with a `store` resumes one. */
  static async open(source: DataSource, options: ConversationOptions = {}, how: Opening = {}): Promise<Session> {
    checkOptionNames(options, OPTION_NAMES);
    const { label, tenant } = gatewayFor(source, options);
    const key = { database: options.database ?? label ?? "host", name: options.session ?? "default" };
    if (how.saved === false) return new Session(source, options, how, undefined, []);
    const stored = (await options.store?.load(key)) ?? [];
    // Two tenants may give their sessions one name.
    return new Session(source, options, how, key, tenant ? stored.filter((turn) => turn.tenant === tenant) : stored);
  }

  private constructor(
    private readonly source: DataSource,
    private readonly defaults: ConversationOptions,
    private readonly how: Opening,
    private readonly key: SessionKey | undefined,
    readonly turns: Turn[],
  ) {
    this.#files = how.files ?? new AttachedFiles();
  }

  /** A call's options over the session's. One that a call leaves undefined lifts nothing: it may be `private`. */
  options<Given extends Options>(given: Given): ConversationOptions & Given {
    checkOptionNames(given, OPTION_NAMES);
    const set = Object.entries(given).filter(([, value]) => value !== undefined);
    const settings =
      given.settings === undefined ? this.defaults.settings : resolveScope(given, resolveScope(this.defaults)).settings;
    return { ...this.defaults, ...(Object.fromEntries(set) as Given), settings };
  }

  gateway(given: Options = {}): Gateway {
    return gatewayFor(this.source, this.options(given));
  }

  /** The gateway, with the call's files attached. */
  attachedGateway(given: Options = {}): Promise<Gateway> {
    const { attachments, onEvent } = this.options(given);
    return this.#files.attach(this.gateway(given), attachments, (text) => onEvent?.({ type: "notice", text }));
  }

  /** The database as the next question would meet it. */
  async context(given: Options = {}): Promise<QueryContext> {
    const options = this.options(given);
    const gateway = await this.attachedGateway(given);
    const { scope } = gateway.bounds;
    if (this.how.longLived) await this.#caches.revalidate(gateway);
    const fresh = given.refreshSchema ?? (this.defaults.refreshSchema && !this.#hasRead);
    const cache = fresh ? this.#caches.keep(scope, new SchemaCache()) : this.#caches.for(scope);
    this.#hasRead = true;
    const emit = options.onEvent ?? (() => {});
    const maxCost = costLimit(options);
    const notes = await loadNotes(options.notes, options.instructions);
    const stored = await cache.snapshot(gateway.attach([]));
    const snapshot = stored && withAttached(stored, gateway.attached);
    // A listed view may show a private column of a table that is not listed.
    const whole = stored?.unrestricted ? withAttached(stored.unrestricted, gateway.attached) : snapshot;
    const privacy = await Privacy.open(gateway, whole, options, this.#everPrivate);
    for (const text of snapshot?.lost ?? [`The schema could not be read: ${cache.failure?.message}`]) {
      if (!this.#reported.has(text)) emit({ type: "notice", text });
      this.#reported.add(text);
    }
    const samples: QueryContext["samples"] = async (tables, wanted = () => true) => {
      const inDatabase = tables.filter((table) => !table.attached);
      const sampled = await cache.samples(gateway, inDatabase, (...of) => privacy.isVisible(...of) && wanted(...of));
      return privacy.screen(new Map([...sampled, ...attachedSamples(tables, privacy.isVisible)]));
    };
    return { gateway, cache, snapshot, privacy, notes, maxCost, allowCostly: options.allowCostly, emit, samples };
  }

  /** Reads the schema again, and gives a line for each table, column or key that changed. */
  async refreshSchema(given: Options = {}): Promise<string[]> {
    const gateway = this.gateway(given);
    const before = await this.#caches.for(gateway.bounds.scope).snapshot(gateway);
    const cache = new SchemaCache();
    const after = await cache.snapshot(gateway);
    if (!after) throw cache.failure;
    this.#caches.keep(gateway.bounds.scope, cache);
    return schemaChanges(before, after);
  }

  /** The turns that a model may be told of: those under the same role and settings, and no wider list of tables. */
  turnsFor({ tenant, bounds }: Gateway): Turn[] {
    const listed = bounds.scope.tables?.given;
    return this.turns.filter(
      (turn) => (turn.tenant ?? "") === tenant && (!listed || turn.tables?.every((name) => listed.includes(name))),
    );
  }

  /** Adds a turn, and saves it. One that no model took part in needs no `usage`. */
  async record(taken: Omit<Turn, "at" | "usage"> & Partial<Turn>, given: Options = {}): Promise<Turn> {
    const { tenant, bounds } = this.gateway(given);
    const scope = { ...(tenant && { tenant }), ...(bounds.scope.tables && { tables: bounds.scope.tables.given }) };
    const turn = {
      at: new Date().toISOString(),
      usage: { calls: 0, inputTokens: 0, outputTokens: 0 },
      ...scope,
      ...taken,
    };
    this.turns.push(turn);
    try {
      if (this.key) await this.defaults.store?.append(this.key, turn);
    } catch (error) {
      // The answer is still good, and an edit has still been applied.
      this.options(given).onEvent?.({ type: "notice", text: `This turn was not saved. ${messageOf(error)}` });
    }
    return turn;
  }

  get #caches(): SchemaCaches {
    const owner = typeof this.source === "function" ? this : this.source;
    const held = caches.get(owner) ?? new SchemaCaches();
    caches.set(owner, held);
    return held;
  }
}
