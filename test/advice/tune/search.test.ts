import { expect, test } from "vitest";
import { choose } from "../../../src/advice/tune/search.js";

/** `prices` gives each query's price with no index (under ""), and with the cheapest index that it finds. */
async function chosen(...prices: Record<string, number>[]) {
  const table = { bytes: 1e9, columns: [] };
  const queries: any[] = prices.map((own) => ({ own, weight: 1, accesses: [] }));
  const names = [...new Set(prices.flatMap(Object.keys))].filter(Boolean);
  const candidates: any[] = names.map((name, id) => ({
    id,
    name,
    table,
    bytes: 1,
    keys: [{ text: name }],
    queries: new Set(queries),
  }));
  // The planner takes any index that it is offered, even one that turns out slower.
  const used = ({ own }, indexes) =>
    indexes
      .filter(({ name }) => name in own)
      .sort((a, b) => own[a.name] - own[b.name])
      .slice(0, 1);
  const pricer = {
    floor: 0.5,
    quote: async (query, indexes) => ({ cost: used(query, indexes).length > 0 ? 1 : 2, used: used(query, indexes) }),
    time: async (query, indexes) => query.own[used(query, indexes)[0]?.name ?? ""],
  };
  return (await choose({ queries, candidates, pricer })).indexes.map(({ name }: any) => name);
}

test("an index has to earn its place", async () => {
  expect(await chosen({ "": 100, a: 85 })).toEqual([]);
  expect(await chosen({ "": 0.2, a: 0.01 })).toEqual([]);
  expect(await chosen({ "": 100, a: 1, ab: 0.9 }, { "": 100, a: 1 })).toEqual(["a"]);
});

test("an index that slows another statement is left out, or gives way to one that does not", async () => {
  expect(await chosen({ "": 100, a: 1 }, { "": 10, a: 20 })).toEqual([]);
  expect(await chosen({ "": 100, a: 1, b: 2 }, { "": 10, a: 20 })).toEqual(["b"]);
  expect(
    await chosen({ "": 100, a: 1 }, { "": 100, b: 1 }, { "": 10, a: 20, b: 20 }, { "": 10, a: 20, b: 20 }),
  ).toEqual([]);
});
