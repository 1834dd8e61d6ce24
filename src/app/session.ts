import type { QueryContext } from "../agent/context.js";
import { costLimit } from "../agent/cost.js";
import { messageOf } from "../errors.js";
import { AttachedFiles } from "../gateway/attach.js";
import { type DataSource, gatewayFor } from "../gateway/database.js";
import type { Gateway } from "../gateway/gateway.js";
import { readNotes } from "../notes/notes.js";
import { Privacy } from "../privacy/privacy.js";
import { attachedSamples, withAttached } from "../schema/attached.js";
import { SchemaCache } from "../schema/cache.js";
import { schemaChanges } from "../schema/changes.js";
import type { SessionKey } from "../store/store.js";
import type { Turn } from "../store/turn.js";
import { SessionModel } from "./model.js";
import type { ConversationOptions, Options } from "./options.js";

/** A `Database` is one database for life, so its conversations share a cache. A `QueryFn` need not be. */
const caches = new WeakMap<object, SchemaCache>();

/** Who acts, on which database, and the turns so far. Everything in `app/` that a person can do takes one. */
export class Session {
  readonly model = new SessionModel();
  readonly #files = new AttachedFiles();
  /** The failure to read the schema that has been reported. */
  #reported: unknown;

  /** Starts a session, or with a `store` resumes one. One that is not `saved` uses the store for edits alone. */
  static async open(source: DataSource, options: ConversationOptions = {}, { saved = true } = {}): Promise<Session> {
    const { label } = gatewayFor(source, options);
    const key = { database: options.database ?? label ?? "host", name: options.session ?? "default" };
    if (!saved) return new Session(source, options, undefined, []);
    return new Session(source, options, key, (await options.store?.load(key)) ?? []);
  }

  private constructor(
    private readonly source: DataSource,
    private readonly defaults: ConversationOptions,
    private readonly key: SessionKey | undefined,
    readonly turns: Turn[],
  ) {}

  /** A call's options over the session's. One that a call leaves undefined lifts nothing: it may be `private`. */
  options<Given extends Options>(given: Given): ConversationOptions & Given {
    const set = Object.entries(given).filter(([, value]) => value !== undefined);
    return { ...this.defaults, ...(Object.fromEntries(set) as Given) };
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
    const cache = this.#cache(given.refreshSchema ?? (this.defaults.refreshSchema && this.turns.length === 0));
    const gateway = await this.attachedGateway(given);
    const emit = options.onEvent ?? (() => {});
    const maxCost = costLimit(options);
    const notes = options.notes === undefined ? { definitions: [], examples: [] } : await readNotes(options.notes);
    const stored = await cache.snapshot(gateway.attach([]));
    const snapshot = stored && withAttached(stored, gateway.attached);
    const privacy = await Privacy.open(gateway, snapshot, options);
    if (cache.failure && this.#reported !== cache.failure) {
      this.#reported = cache.failure;
      emit({ type: "notice", text: `The schema could not be read: ${cache.failure.message}` });
    }
    const samples: QueryContext["samples"] = async (tables) => {
      const inDatabase = tables.filter((table) => !table.attached);
      const sampled = await cache.samples(gateway, inDatabase, privacy.isVisible);
      return new Map([...sampled, ...attachedSamples(tables, privacy.isVisible)]);
    };
    return { gateway, cache, snapshot, privacy, notes, maxCost, allowCostly: options.allowCostly, emit, samples };
  }

  /** Reads the schema again, and gives a line for each table, column or key that changed. */
  async refreshSchema(given: Pick<Options, "signal"> = {}): Promise<string[]> {
    const gateway = this.gateway(given);
    const before = await this.#cache(false).snapshot(gateway);
    const cache = new SchemaCache();
    const after = await cache.snapshot(gateway);
    if (!after) throw cache.failure;
    caches.set(this.#cacheOwner, cache);
    return schemaChanges(before, after);
  }

  /** Adds a turn, and saves it. One that no model took part in needs no `usage`. */
  async record(taken: Omit<Turn, "at" | "usage"> & Partial<Turn>, given: Options = {}): Promise<Turn> {
    const turn = { at: new Date().toISOString(), usage: { calls: 0, inputTokens: 0, outputTokens: 0 }, ...taken };
    this.turns.push(turn);
    try {
      if (this.key) await this.defaults.store?.append(this.key, turn);
    } catch (error) {
      // The answer is still good, and an edit has still been applied.
      this.options(given).onEvent?.({ type: "notice", text: `This turn was not saved. ${messageOf(error)}` });
    }
    return turn;
  }

  get #cacheOwner(): object {
    return typeof this.source === "function" ? this : this.source;
  }

  #cache(fresh: boolean | undefined): SchemaCache {
    const cache = (!fresh && caches.get(this.#cacheOwner)) || new SchemaCache();
    caches.set(this.#cacheOwner, cache);
    return cache;
  }
}
