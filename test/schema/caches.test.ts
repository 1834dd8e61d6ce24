import { expect, test } from "vitest";
import { resolveScope } from "../../src/gateway/scope.js";
import { SchemaCaches } from "../../src/schema/caches.js";

const tenant = (id: number) => resolveScope({ settings: { "app.id": id } });

test("past the limit on their number, the least recently used goes", () => {
  const caches = new SchemaCaches({ caches: 2, weight: Infinity });
  const [first, second] = [caches.for(tenant(1)), caches.for(tenant(2))];
  caches.for(tenant(1));
  caches.for(tenant(3));
  expect(caches.for(tenant(1))).toBe(first);
  expect(caches.for(tenant(2))).not.toBe(second);
});

test("past the limit on their weight others go, but not the one in use", () => {
  const caches = new SchemaCaches({ caches: 100, weight: 10 });
  const heavy = Object.assign(caches.for(tenant(1)), { weight: 11 });
  expect(caches.for(tenant(1))).toBe(heavy);
  caches.for(tenant(2));
  expect(caches.for(tenant(1))).not.toBe(heavy);
});

test("siblings share the limit and no cache", () => {
  const first = new SchemaCaches({ caches: 2, weight: Infinity });
  const second = first.sibling();
  const [own, other] = [first.for(tenant(1)), second.for(tenant(1))];
  expect(other).not.toBe(own);
  const later = second.for(tenant(2));
  expect(first.for(tenant(1))).not.toBe(own);
  first.clear();
  expect(second.for(tenant(2))).toBe(later);
});
