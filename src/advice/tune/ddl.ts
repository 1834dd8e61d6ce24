import type { Gateway } from "../../gateway/gateway.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { sum } from "../plan/nodes.js";
import { amount } from "../quantities.js";
import { readRows } from "../read-rows.js";
import type { Part } from "./catalogue.js";
import { takenNamesSql } from "./catalogue-query.js";
import { columnsNamed } from "./conditions.js";
import { keySql } from "./index-shape.js";
import type { Candidate } from "./pricing.js";
import type { AdvisedIndex } from "./tuning.js";

/** Of the 63 that a name may have, some are kept for `_idx` and a number. */
const STEM_BYTES = 55;

type Definition = Pick<AdvisedIndex, "sql" | "table" | "sizeBytes" | "writeCost" | "attachSql">;

/** The statements that build each index while its table stays in use, under names that nothing has. */
export async function definitionsOf(gateway: Gateway, indexes: Candidate[]): Promise<Map<Candidate, Definition[]>> {
  const stems = indexes.flatMap((index) => index.table.parts.map((part) => stemOf(part, index)));
  const existing = stems.length > 0 ? await readRows<{ name: string }>(gateway, takenNamesSql(stems)) : [];
  const taken = new Set(existing.map(({ name }) => name));
  const create = (how: string, part: Part, index: Candidate): string => {
    let name = stemOf(part, index);
    for (let number = 1; taken.has(name); number++) name = `${stemOf(part, index)}${number}`;
    taken.add(name);
    return `CREATE INDEX ${how}${quoteName(name)} ON ${qualifiedName(part)} ${keySql(index)};`;
  };
  return new Map(
    indexes.map((index) => {
      const { table, bytes } = index;
      // A partitioned table takes no CONCURRENTLY. Once each partition has the index, its own only attaches those.
      const leaves = table.parts.filter(
        ({ kind, indexes }) => /[rm]/.test(kind) && !indexes.some((other) => keySql(other) === keySql(index)),
      );
      const definitions = leaves.map((part) => ({
        sql: create("CONCURRENTLY ", part, index),
        table: qualifiedName(part),
        sizeBytes: Math.round((bytes * part.pages) / table.pages),
        writeCost: writeCostOf(index),
      }));
      const [root] = table.parts;
      const attach = root?.partitionKey ? { attachSql: create("", root, index) } : {};
      return [index, definitions.map((definition) => ({ ...definition, ...attach }))];
    }),
  );
}

/** Made of names alone, since a literal in it would reach a model. */
function stemOf({ name }: Part, { table, keys }: Candidate): string {
  const columns = new Set(keys.flatMap(({ text }) => columnsNamed(table, [text]).map((column) => column.name)));
  const characters = [...[name, ...columns].join("_")];
  while (Buffer.byteLength(characters.join("")) > STEM_BYTES) characters.pop();
  return `${characters.join("")}_idx`;
}

function writeCostOf({ table, method, keys, include, where }: Candidate): string {
  const count = table.indexes.length;
  const columns = columnsNamed(table, [...keys.map(({ text }) => text), ...include, where ?? ""]).map(
    ({ name }) => name,
  );
  const entries = method === "gin" ? "an entry for each of its elements" : "one more index entry";
  const [inserts, updates] = [
    sum(table.parts.map((part) => part.inserts)),
    sum(table.parts.map((part) => part.updates)),
  ];
  const hot = updates > 0 ? `, and an update of ${columns.join(" or ")} must write to every index` : "";
  return `Each row written${where ? " that it covers" : ""} adds ${entries}${hot}. ${table.name} has ${count} ${count === 1 ? "index" : "indexes"}, and has seen ${amount(inserts, "insert")} and ${amount(updates, "update")}.`;
}
