import type { A_Expr, Node } from "libpg-query";
import { castType, nameOf, operatorOf } from "../../sql/expressions.js";
import { insertion } from "../../sql/text.js";
import { as, nodesOf } from "../../sql/tree.js";
import { shapeOf } from "../../sql/writes.js";
import { type Attribute, type Block, originOf } from "../block.js";
import { type Doubt, doubt, GRAVE } from "../doubt.js";
import type { Query } from "../query.js";
import { timeTypeOf } from "../time-types.js";

const COUNTS = /^(count|(char_|character_|array_|jsonb_array_)?length|cardinality|row_number|(dense_)?rank|ntile)$/;
const KEEP_THEIR_TYPE = /^(sum|min|max|abs|lag|lead|first_value|last_value|mod)$/;

const isDivision = (operation: A_Expr): boolean => operatorOf(operation) === "/";

/** PostgreSQL divides whole numbers without a remainder. */
export function integerDivision(query: Query): Doubt[] {
  const whole = new Set(query.blocks.flatMap(wantedWhole).filter(isDivision).map(shapeOf));
  const splices = query.blocks.flatMap((block) =>
    block
      .own("A_Expr")
      .filter((each) => isDivision(each) && isInteger(block, each.lexpr) && isInteger(block, each.rexpr))
      .filter((each) => !whole.has(shapeOf(each)) && !mindsRemainder(block, each))
      .map(({ location = 0 }) => insertion(location, "* 1.0 ")),
  );
  const text = "Dividing whole numbers drops the remainder, so that 1 / 3 gives 0. Multiply by 1.0 before dividing.";
  return splices.length > 0 ? [doubt(GRAVE, text, splices)] : [];
}

/** The operations whose result is plainly to be whole: a key of GROUP BY, a row's position, or what is cast so. */
function wantedWhole(block: Block): A_Expr[] {
  const { limitCount, limitOffset } = block.select;
  const keys = block.groupKeys.flatMap((key) => [key, block.origin(key)?.computed?.expression]);
  const isRowNumber = (node: Node | undefined): boolean =>
    nameOf(as(block.origin(node)?.computed?.expression, "FuncCall")) === "row_number";
  const positions = block.own("A_Expr").filter(({ lexpr }) => isRowNumber(lexpr));
  const quotients = block.own("TypeCast").flatMap((TypeCast) => {
    const division = as(TypeCast.arg, "A_Expr") ?? {};
    const isByAConstant = isDivision(division) && as(division.rexpr, "A_Const");
    return isByAConstant && isInteger(block, { TypeCast }) ? [TypeCast.arg] : [];
  });
  return nodesOf([keys, limitCount, limitOffset, positions.map(({ rexpr }) => rexpr), quotients], "A_Expr");
}

/** `year / 10 * 10`, `n / 60` beside `n % 60`, and `(n + 11) / 12`, which rounds up. */
function mindsRemainder(block: Block, division: A_Expr): boolean {
  const numberIn = (node: Node | undefined): number => as(node, "A_Const")?.ival?.ival ?? Number.NaN;
  const sum = as(division.lexpr, "A_Expr");
  if (sum && operatorOf(sum) === "+" && numberIn(sum.rexpr) + 1 === numberIn(division.rexpr)) return true;
  const undoes = (other: A_Expr): boolean =>
    operatorOf(other) === "*" && as(other.lexpr, "A_Expr") === division && !block.own("FuncCall", division)[0];
  return block
    .own("A_Expr")
    .some((other) => (operatorOf(other) === "%" || undoes(other)) && shapeOf(other.rexpr) === shapeOf(division.rexpr));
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
  if (operation && [operation.lexpr, operation.rexpr].every((side) => timeTypeOf(block, side) === "date")) return true;
  if (operation) return /^[-+*/%]$/.test(operatorOf(operation)) && all(operation.lexpr, operation.rexpr);
  const listed = (as(node, "CoalesceExpr") ?? as(node, "MinMaxExpr"))?.args;
  return listed ? all(...listed) : !!as(node, "A_Const")?.ival;
}
