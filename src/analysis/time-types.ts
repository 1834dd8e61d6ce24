import type { Node } from "libpg-query";
import { castType, nameOf } from "../sql/expressions.js";
import { as } from "../sql/tree.js";
import type { Block } from "./block.js";

type TimeType = "date" | "timestamp";

/** Whether an expression is a date, or a stored time with its time of day. Undefined for anything else, or if unsure. */
export function timeTypeOf(block: Block, node: Node | undefined, depth = 0): TimeType | undefined {
  if (!node || depth > 20) return undefined;
  const inner = (part: Node | undefined, within = block): TimeType | undefined => timeTypeOf(within, part, depth + 1);
  if (as(node, "ColumnRef")) {
    const { computed } = block.origin(node) ?? {};
    if (computed) return inner(computed.expression, computed.block);
    return /^(date$|timestamp(?=[^[]*$))/.exec(block.storedColumn(node)?.column.baseType ?? "")?.[0] as TimeType;
  }
  const call = as(node, "FuncCall");
  const isDate = castType(node) === "date" || /^(make_|to_)?date$/.test(nameOf(call));
  if (isDate || as(node, "SQLValueFunction")?.op === "SVFOP_CURRENT_DATE") return "date";
  if (/^timestamp/.test(castType(node) ?? "")) return inner(as(node, "TypeCast")?.arg);
  // `x AT TIME ZONE zone` is timezone(zone, x).
  if (/^(min|max|timezone)$/.test(nameOf(call))) return inner(call?.args?.at(-1));
  return inner((as(node, "CoalesceExpr") ?? as(node, "MinMaxExpr"))?.args?.[0]);
}
