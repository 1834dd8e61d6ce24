import type { Node } from "libpg-query";
import { castType, nameOf, operatorOf } from "../../sql/expressions.js";
import { insertion } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { shapeOf } from "../../sql/writes.js";
import { type Attribute, type Block, originOf } from "../block.js";
import { type Doubt, doubt, GRAVE } from "../doubt.js";
import type { Query } from "../query.js";

const COUNTS = /^(count|(char_|character_|array_|jsonb_array_)?length|cardinality|row_number|(dense_)?rank|ntile)$/;
const KEEP_THEIR_TYPE = /^(sum|min|max|abs|lag|lead|first_value|last_value|mod)$/;

/** PostgreSQL divides whole numbers without a remainder. */
export function integerDivision(query: Query): Doubt[] {
  const splices = query.blocks.flatMap((block) => {
    const operations = block.own("A_Expr");
    // `year / 10 * 10`, a key of GROUP BY, and `n / 60` beside `n % 60` mean to drop it.
    const meant = block.own("A_Expr", block.groupKeys).map(shapeOf);
    return operations
      .filter((each) => operatorOf(each) === "/" && isInteger(block, each.lexpr) && isInteger(block, each.rexpr))
      .filter((each) => {
        const undoes = operations.some(
          (other) =>
            shapeOf(other.rexpr ?? null) === shapeOf(each.rexpr) &&
            (operatorOf(other) === "%" ||
              (operatorOf(other) === "*" && as(other.lexpr, "A_Expr") === each && !block.own("FuncCall", each)[0])),
        );
        return !undoes && !meant.includes(shapeOf(each));
      })
      .map(({ location = 0 }) => insertion(location, "* 1.0 "));
  });
  const text = "Dividing whole numbers drops the remainder, so that 1 / 3 gives 0. Multiply by 1.0 before dividing.";
  return splices.length > 0 ? [doubt(GRAVE, text, splices)] : [];
}

function isInteger(block: Block, node: Node | undefined, depth = 0): boolean {
  if (!node || depth > 20) return false;
  const all = (...nodes: (Node | undefined)[]): boolean =>
    nodes.every((each) => !each || as(each, "A_Const")?.isnull || isInteger(block, each, depth + 1));
  const holds = (attribute: Attribute | undefined): boolean => {
    const { column, computed, inputs = [] } = originOf(attribute) ?? {};
    if (column) return /^(smallint|integer|bigint)$/.test(column.baseType);
    if (computed) return isInteger(computed.block, computed.expression, depth + 1);
    return inputs.length > 0 && depth++ < 20 && inputs.every(holds);
  };
  const [call, operation, choice] = [as(node, "FuncCall"), as(node, "A_Expr"), as(node, "CaseExpr")];
  if (as(node, "ColumnRef")) return holds(block.origin(node));
  if (as(node, "SubLink")) return holds(block.subquery(as(node, "SubLink")?.subselect)?.outputs[0]);
  if (as(node, "TypeCast")) return /^int[248]$/.test(castType(node) ?? "");
  if (call) return COUNTS.test(nameOf(call)) || (KEEP_THEIR_TYPE.test(nameOf(call)) && all(call.args?.[0]));
  if (choice) return all(choice.defresult, ...(choice.args ?? []).map((arm) => as(arm, "CaseWhen")?.result));
  if (operation?.kind === "AEXPR_NULLIF") return all(operation.lexpr);
  if (operation) return /^[-+*/%]$/.test(operatorOf(operation)) && all(operation.lexpr, operation.rexpr);
  const listed = (as(node, "CoalesceExpr") ?? as(node, "MinMaxExpr"))?.args;
  return listed ? all(...listed) : !!as(node, "A_Const")?.ival;
}
