import { groupBy } from "../../group-by.js";
import type { Catalogue, Relation } from "../capture/catalogue.js";
import { operationOf, sizeOf } from "../capture/rows.js";
import type { Move, Row } from "./rows.js";
import type { Goal } from "./statements.js";

/** A statement's values must fit in one string, so more than this is sent in parts. */
const MOST_CHARACTERS = 2 ** 25;

/** The steps from the last, each with its moves from the last. Like steps on different rows are joined, to save trips. */
export function reversedSteps(steps: Move[][]): Move[][] {
  const joined: { kind: string | undefined; rows: Set<Row>; moves: Move[] }[] = [];
  for (const step of steps.toReversed()) {
    const kinds = new Set(step.map(kindOf));
    const kind = kinds.size === 1 ? [...kinds][0] : undefined;
    let last = joined.at(-1);
    if (!last || !kind || last.kind !== kind || step.some(({ row }) => last?.rows.has(row))) {
      last = { kind, rows: new Set(), moves: [] };
      joined.push(last);
    }
    for (const move of step.toReversed()) {
      last.rows.add(move.row);
      last.moves.push(move);
    }
  }
  return joined.map(({ moves }) => moves);
}

function kindOf(move: Move): string | undefined {
  if (move.cause !== "statement") return undefined;
  return move.before && move.after ? `${move.row.table.oid} ${move.assigned}` : operationOf(move);
}

/**
 * The work of triggers is mostly mended after the statements have been reversed. But a row that a trigger made must go
 * with the row that it refers to, and one that a trigger deleted must come back with the rows that refer to it.
 */
export function withDependencies(moves: Move[], triggered: Row[], catalogue: Catalogue): Move[] {
  const pending = triggered.filter((row) => !row.stays && !row.now !== !row.goal);
  if (pending.length === 0) return moves;
  const emptied = new Set(moves.flatMap(({ row, before }) => (before ? [] : row.table)));
  const refilled = new Set(moves.flatMap(({ row, before }) => (before ? row.table : [])));
  const made = new Set(pending.flatMap((row) => (row.now ? row.table : [])));
  const [going, coming] = [new Set<Relation>(), new Set<Relation>()];
  for (const parent of emptied) {
    for (const child of made)
      if (catalogue.parentsOf(child, true).has(parent)) for (const set of [emptied, going]) set.add(child);
  }
  for (const child of refilled)
    for (const parent of catalogue.parentsOf(child)) for (const set of [refilled, coming]) set.add(parent);
  const needed = pending.filter((row) => (row.now ? going : coming).has(row.table));
  return [
    ...moves,
    ...needed.map((row): Move => ({ row, cause: "trigger", before: row.goal, after: row.after, assigned: [] })),
  ];
}

/**
 * A policy or a trigger on a child may look for its parent, and would not see one that the same statement puts back.
 * A trigger on a parent may make its children anew. So then each table waits for those that it refers to.
 */
export function parentsFirst<Item extends { row: Row }>(items: Item[], catalogue: Catalogue): Item[][] {
  const waiting = groupBy(items, ({ row }) => row.table);
  if (![...waiting.keys()].some((table) => table.rowSecurity || catalogue.hasTriggers(table))) return [items];
  const ancestry = (table: Relation): Set<Relation> => {
    const found = new Set([table]);
    for (const each of found)
      for (const parent of catalogue.parentsOf(each)) if (waiting.has(parent)) found.add(parent);
    return found;
  };
  // A table has more ancestors than any of its own, and as many as those in a cycle with it.
  const stages = groupBy(waiting.keys(), (table) => ancestry(table).size);
  return [...stages].sort(([a], [b]) => a - b).map(([, tables]) => tables.flatMap((table) => waiting.get(table) ?? []));
}

/** Rows were deleted from the parents down, so where all are to be put back, the parts run in that order again. */
export function inParts(goals: Goal[]): Goal[][] {
  let size = 0;
  const parts = groupBy(goals, ({ cells }) => {
    size += sizeOf(cells ?? []);
    return Math.floor(size / MOST_CHARACTERS);
  });
  return goals.every(({ row }) => !row.now) ? [...parts.values()].reverse() : [...parts.values()];
}
