import type { Node } from "libpg-query";
import { nameOf, operatorOf, withoutCasts } from "../sql/expressions.js";
import { as } from "../sql/tree.js";
import type { Attribute, Block } from "./block.js";
import type { Query } from "./query.js";

const KEEP_THEIR_UNIT = /^(sum|avg|min|max|abs|round|trunc|floor|ceil(ing)?|lag|lead|(first|last)_value|to_char)$/;

/** For each column of a query's result, whether it is in cents: stored so, and not divided by a constant since. */
export function columnsInCents({ root }: Query): boolean[] {
  const outputs = root?.outputs ?? [];
  return outputs.some(({ several }) => several) ? [] : outputs.map((output) => holdsCents(output, 0));
}

function holdsCents(attribute: Attribute | undefined, depth: number): boolean {
  const { column, computed, inputs = [] } = attribute ?? {};
  if (column?.unit === "cents") return true;
  if (computed) return isInCents(computed.block, computed.expression, depth + 1);
  return depth < 20 && holdsCents(inputs[0], depth + 1);
}

export function isInCents(block: Block, expression: Node | undefined, depth = 0): boolean {
  const node = withoutCasts(expression);
  if (!node || depth > 20) return false;
  const some = (...nodes: (Node | undefined)[]): boolean => nodes.some((each) => isInCents(block, each, depth + 1));
  const [call, operation, choice] = [as(node, "FuncCall"), as(node, "A_Expr"), as(node, "CaseExpr")];
  const reference = as(node, "ColumnRef");
  if (reference) return holdsCents(block.lookUp(reference), depth);
  if (as(node, "SubLink")) return holdsCents(block.subquery(as(node, "SubLink")?.subselect)?.outputs[0], depth);
  if (call?.agg_within_group) return some(as(call.agg_order?.[0], "SortBy")?.node);
  if (call) return KEEP_THEIR_UNIT.test(nameOf(call)) && some(call.args?.[0]);
  if (choice) return some(choice.defresult, ...(choice.args ?? []).map((arm) => as(arm, "CaseWhen")?.result));
  if (!operation) return some(...((as(node, "CoalesceExpr") ?? as(node, "MinMaxExpr"))?.args ?? []));
  const { lexpr, rexpr } = operation;
  const operator = operatorOf(operation);
  const scales = [lexpr, rexpr].some((side) => {
    const { ival, fval } = as(withoutCasts(side), "A_Const") ?? {};
    return Number(ival?.ival ?? fval?.fval ?? 1) !== 1;
  });
  if (operator === "/") return !scales && some(lexpr) && !some(rexpr);
  if (operation.kind === "AEXPR_NULLIF") return some(lexpr);
  return (operator === "*" ? !scales : /^[-+]$/.test(operator)) && some(lexpr, rexpr);
}
