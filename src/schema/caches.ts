import type { Gateway } from "../gateway/gateway.js";
import type { Scope } from "../gateway/scope.js";
import { SchemaCache } from "./cache.js";
import { MigrationWatch } from "./migrations.js";

/** A weight is about 100 bytes, so the whole is some 100 MB at most, besides the cache that is in use. */
const MOST = { caches: 1000, weight: 1_000_000 };

/** Samples go out of date with no change to the catalogue. */
const LIFE_MS = 5 * 60_000;

let made = 0;

/** One database's caches, one for each scope that has asked. Past the limits, the least recently used go. */
export class SchemaCaches {
  #caches = new Map<string, SchemaCache>();
  /** Starts each of its keys, to part them from its siblings'. */
  readonly #prefix = `${made++} `;
  readonly #migrations = new MigrationWatch(() => this.clear());

  constructor(private readonly most = MOST) {}

  /** For another login to the database. The two share the limits, and no cache. */
  sibling(): SchemaCaches {
    const sibling = new SchemaCaches(this.most);
    sibling.#caches = this.#caches;
    return sibling;
  }

  clear(): void {
    for (const key of this.#caches.keys()) if (key.startsWith(this.#prefix)) this.#caches.delete(key);
  }

  /** Drops what a migration or time has put out of date. */
  async revalidate(gateway: Gateway): Promise<void> {
    await this.#migrations.check(gateway);
    const held = this.#caches.get(this.#prefix + keyOf(gateway.bounds.scope));
    if (held && Date.now() - held.madeAt > LIFE_MS) held.stale = true;
  }

  for(scope: Scope): SchemaCache {
    const held = this.#caches.get(this.#prefix + keyOf(scope));
    return this.keep(scope, held && !held.stale ? held : new SchemaCache());
  }

  keep(scope: Scope, cache: SchemaCache): SchemaCache {
    this.#caches.delete(this.#prefix + keyOf(scope));
    let weight = [...this.#caches.values()].reduce((sum, each) => sum + each.weight, 0);
    for (const [key, oldest] of this.#caches) {
      if (this.#caches.size < this.most.caches && weight <= this.most.weight) break;
      this.#caches.delete(key);
      weight -= oldest.weight;
    }
    this.#caches.set(this.#prefix + keyOf(scope), cache);
    return cache;
  }
}

function keyOf({ role, settings, tables }: Scope): string {
  return JSON.stringify([role, Object.entries(settings).sort(), tables?.given]);
}
