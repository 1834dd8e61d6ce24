import type { ColumnRef, Node, SelectStmt } from "libpg-query";
import type { Column } from "../schema/snapshot.js";
import { as, nameParts, nodesOf, walk } from "../sql/tree.js";
import type { Attribute, Block } from "./block.js";

/** All that may flow into a column of a result. Filters, joins and ordering pick rows, and pass on no value. */
export interface Lineage {
  /** Of tables, and of the views on the way. */
  columns: Column[];
  /** What is computed on the way, beyond naming a column. */
  expressions: Node[];
  /** Whether values may be cast on the way, as they are in an expression or a UNION. */
  mayCast: boolean;
  /** Whether some part could not be followed. */
  unknown: boolean;
}

/** It errs one way only: where a name could mean several things, all of them count. */
export function lineageOf(start: Attribute[]): Lineage {
  const lineage: Lineage = { columns: [], expressions: [], mayCast: false, unknown: false };
  const reached = new Set(start);
  for (const { column, computed, inputs, several, source } of reached) {
    if (column) lineage.columns.push(column);
    if (computed && !as(computed.expression, "ColumnRef")) lineage.expressions.push(computed.expression);
    lineage.mayCast ||= inputs.length > 1 || lineage.expressions.length > 0;
    // A table that is not there, or a view whose query could not be read.
    lineage.unknown ||= inputs.length === 0 && !computed && (!!several || source?.table?.definition !== undefined);
    for (const next of [...inputs, ...(computed ? operands(computed.expression, computed.block) : [])])
      reached.add(next);
  }
  return lineage;
}

const UNKNOWN: Attribute = { name: undefined, several: true, inputs: [] };

function operands(expression: Node, block: Block): Attribute[] {
  // A count, or an EXISTS, tells no more than a filter does.
  const tests = [
    ...nodesOf(expression, "FuncCall").filter((call) => String(nameParts(call.funcname)) === "count"),
    ...nodesOf(expression, "SubLink").filter((link) => link.subLinkType === "EXISTS_SUBLINK"),
  ];
  const tested = new Set([...walk(tests)].map(([, node]) => node));
  // Not every subquery is a SubLink: JSON_ARRAY(SELECT …) is not.
  return [...walk(expression, (field) => field === "SelectStmt")].flatMap(([field, node]) => {
    if (tested.has(node)) return [];
    if (field === "SelectStmt") return block.subqueries.get(node as SelectStmt)?.outputs ?? UNKNOWN;
    return field === "ColumnRef" ? (block.readings(node as ColumnRef) ?? UNKNOWN) : [];
  });
}
