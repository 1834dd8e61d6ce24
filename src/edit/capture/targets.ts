import { SqlExecutionError, SqlSafetyError } from "../../errors.js";
import { parse } from "../../sql/parse.js";
import { as, nameParts, nodesOf } from "../../sql/tree.js";
import { targetName, type Write } from "../../sql/writes.js";
import type { Catalogue, Relation } from "./catalogue.js";

/** A table that a write goes to. */
export interface Target {
  write: Write;
  table: Relation;
  /** With the partitions and heirs that it may reach. */
  relations: Relation[];
  /** The table's name for a column that the write names, which a view may have changed. */
  column(name: string): string;
}

const RULE_EVENTS: Partial<Record<Write["operation"], string>> = { update: "2", insert: "3", delete: "4" };

/** The table that a write names or, for a view, those in its FROM. One whose rows cannot be followed is refused. */
export async function targetsOf(write: Write, catalogue: Catalogue): Promise<Target[]> {
  const named = catalogue.named(targetName(write));
  if (!named) {
    throw new SqlExecutionError("unknown_table", `relation ${targetName(write)} does not exist`, { sqlstate: "42P01" });
  }
  if (!named.view && named.rules.includes(RULE_EVENTS[write.operation] ?? ""))
    throw noPreview(named, "a rule rewrites it");
  return (await tablesUnder(named, catalogue)).map(({ table, column }) => {
    const relations = catalogue.family(table, write.operation !== "insert" && !!write.target.inh);
    const hidden = relations.find((relation) => relation.kind === "f" || !catalogue.home(relation.oid));
    if (hidden)
      throw noPreview(hidden, hidden.kind === "f" ? "it is a foreign table" : "this role cannot read it whole");
    return { write, table, relations, column };
  });
}

async function tablesUnder(relation: Relation, catalogue: Catalogue): Promise<Pick<Target, "table" | "column">[]> {
  if (!relation.view) return "rpf".includes(relation.kind) ? [{ table: relation, column: (name) => name }] : [];
  const { fromClause, targetList = [] } = as((await parse(relation.view.definition)).tree, "SelectStmt") ?? {};
  const outputs = targetList.map((node) => as(node, "ResTarget"));
  const inner = (name: string): string =>
    nameParts(as(outputs.find((output) => output?.name === name)?.val, "ColumnRef")?.fields).at(-1) ?? name;
  const from = new Set(nodesOf(fromClause, "RangeVar").map((range) => range.relname));
  const read = relation.view.reads.flatMap((oid) => catalogue.get(oid) ?? []).filter(({ name }) => from.has(name));
  const under = await Promise.all(read.map((each) => tablesUnder(each, catalogue)));
  return under.flat().map(({ table, column }) => ({ table, column: (name) => column(inner(name)) }));
}

export function noPreview({ label }: Relation, why: string): SqlSafetyError {
  return new SqlSafetyError("no_preview", `A write to ${label} cannot be previewed or undone, and is refused: ${why}.`);
}
