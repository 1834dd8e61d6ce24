import type { Scope } from "../gateway/scope.js";
import { SchemaCache } from "./cache.js";

/** A weight is about 100 bytes, so the whole is some 100 MB at most, besides the cache that is in use. */
const MOST = { caches: 100, weight: 1_000_000 };

/** One database's caches, one for each scope that has asked. Past the limits, the least recently used go. */
export class SchemaCaches {
  readonly #caches = new Map<string, SchemaCache>();

  constructor(private readonly most = MOST) {}

  for(scope: Scope): SchemaCache {
    const held = this.#caches.get(keyOf(scope));
    return this.keep(scope, held && !held.stale ? held : new SchemaCache());
  }

  keep(scope: Scope, cache: SchemaCache): SchemaCache {
    this.#caches.delete(keyOf(scope));
    let weight = [...this.#caches.values()].reduce((sum, each) => sum + each.weight, 0);
    for (const [key, oldest] of this.#caches) {
      if (this.#caches.size < this.most.caches && weight <= this.most.weight) break;
      this.#caches.delete(key);
      weight -= oldest.weight;
    }
    this.#caches.set(keyOf(scope), cache);
    return cache;
  }
}

function keyOf({ role, settings, tables }: Scope): string {
  return JSON.stringify([role, Object.entries(settings).sort(), tables?.given]);
}
