import type { FuncCall, Node } from "libpg-query";
import { as, nameParts } from "./tree.js";

/** The conditions that an AND joins. */
export function conjuncts(condition: Node | undefined): Node[] {
  const all = as(condition, "BoolExpr");
  if (all?.boolop === "AND_EXPR") return (all.args ?? []).flatMap(conjuncts);
  return condition ? [condition] : [];
}

/** The two sides of `a = b`, or of `a IN (b)`. */
export function equality(condition: Node | undefined): [Node, Node] | undefined {
  const { kind, name, lexpr, rexpr } = as(condition, "A_Expr") ?? {};
  const [only, other] = kind === "AEXPR_IN" ? (as(rexpr, "List")?.items ?? []) : kind === "AEXPR_OP" ? [rexpr] : [];
  return operatorOf({ name }) === "=" && lexpr && only && !other ? [lexpr, only] : undefined;
}

export function withoutCasts<T extends Node | undefined>(node: T): Node | T {
  const inner = as(node, "TypeCast")?.arg;
  return inner ? withoutCasts(inner) : node;
}

/** The type that an expression is cast to, if it is a cast. */
export function castType(node: Node | undefined): string | undefined {
  return nameParts(as(node, "TypeCast")?.typeName?.names).at(-1);
}

export function nameOf(call: FuncCall | undefined): string {
  return nameParts(call?.funcname).at(-1) ?? "";
}

export function operatorOf({ name }: { name?: Node[] | undefined }): string {
  return String(nameParts(name));
}

const AGGREGATES =
  /^(count|sum|avg|min|max|bool_(and|or)|every|any_value|mode|percentile_\w+|(stddev|var)\w*|\w+_agg)$/;

/** One of PostgreSQL's common aggregates, and not over a window. */
export function isAggregate(call: FuncCall): boolean {
  return !call.over && AGGREGATES.test(nameOf(call));
}
