import type { Scope } from "../gateway/scope.js";
import { SchemaCache } from "./cache.js";

/** A weight is about 100 bytes, so the whole is some 100 MB at most, besides the cache that is in use. */
const MOST = { caches: 1000, weight: 1_000_000 };

let made = 0;

/** One database's caches, one for each scope that has asked. Past the limits, the least recently used go. */
export class SchemaCaches {
  #caches = new Map<string, SchemaCache>();
  /** Starts each of its keys, to part them from its siblings'. */
  readonly #prefix = `${made++} `;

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
