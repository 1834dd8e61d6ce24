import type { Sandbox } from "../../gateway/sandbox.js";
import { qualifiedName } from "../../sql/quote.js";
import { nodesIn } from "../plan/nodes.js";
import { planOf, unlessRefused } from "../plan/planner.js";
import type { Server } from "./catalogue.js";
import { estimate } from "./estimate.js";
import { isColumnName, keySql } from "./index-shape.js";
import { type Candidate, COST_FLOOR, type Pricer, type Query, type Quote, remembering } from "./pricing.js";

/** HypoPG has no GIN and no GiST, and no statistics for an expression. A query that may want one is estimated. */
export function suitsHypopg(query: Query, candidates: Candidate[]): boolean {
  return candidates.every((index) => isPlain(index) || !index.queries.has(query));
}

function isPlain({ method, keys }: Candidate): boolean {
  return method === "btree" && keys.every(({ text }) => isColumnName(text));
}

/** Gives `work` the planner's own prices, with indexes that exist only in this session's memory. */
export async function withHypopg<T>(
  sandbox: Sandbox,
  server: Server,
  candidates: Candidate[],
  work: (pricer: Pricer) => Promise<T>,
): Promise<T> {
  const schema = server.extensions.hypopg ?? "";
  const planned = remembering(async ({ sql, types }, indexes): Promise<Quote> => {
    const made = indexes.flatMap((index) =>
      index.table.parts.filter(({ kind }) => kind === "r" || kind === "m").map((part) => ({ index, part })),
    );
    const names = await sandbox.hypothesize(
      schema,
      made.map(({ index, part }) => `CREATE INDEX ON ${qualifiedName(part)} ${keySql(index)}`),
    );
    const { root } = await planOf(sandbox, sql, { types });
    const used = nodesIn(root).flatMap((node) => made[names.indexOf(node["Index Name"] ?? "\0")]?.index ?? []);
    return { cost: root["Total Cost"], used: [...new Set(used)] };
  });
  const quote: Pricer["quote"] = async (query, indexes) =>
    suitsHypopg(query, candidates) ? planned(query, indexes.filter(isPlain)) : estimate(server, query, indexes);
  try {
    return await work({ floor: COST_FLOOR, quote });
  } finally {
    // If this fails too, the sandbox closes its connection.
    await unlessRefused(sandbox.hypothesize(schema, []));
  }
}
