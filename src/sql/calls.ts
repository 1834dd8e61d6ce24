import { as, nameParts, nodesOf } from "./tree.js";

/** A place where a statement calls a function, or might. */
export interface Call {
  schema: string | undefined;
  name: string;
  argumentCount: number;
  /** `name(…)`; `(value).name`, which calls `name(value)` unless that is a field; or the same on a whole row. */
  form: "call" | "field" | "row field";
}

export function callsIn(tree: unknown): Call[] {
  const calls = nodesOf(tree, "FuncCall").map((call): Call => {
    const parts = nameParts(call.funcname);
    return { schema: parts.at(-2), name: parts.at(-1) ?? "", argumentCount: call.args?.length ?? 0, form: "call" };
  });
  const field = (name: string, form: Call["form"]): Call => ({ schema: undefined, name, argumentCount: 1, form });

  for (const { indirection = [] } of nodesOf(tree, "A_Indirection")) {
    for (const step of indirection) {
      const name = as(step, "String")?.sval;
      if (name) calls.push(field(name, "field"));
    }
  }
  // In `FROM unnest(…) AS alias`, the alias stands for a plain value, not a row.
  const form = nodesOf(tree, "RangeFunction").length > 0 ? "field" : "row field";
  for (const { fields = [] } of nodesOf(tree, "ColumnRef")) {
    const name = fields.length > 1 && as(fields.at(-1), "String")?.sval;
    if (name) calls.push(field(name, form));
  }
  return calls;
}

/** The operators that are written out. Each may call a function. */
export function operatorsIn(tree: unknown): string[] {
  const names = [
    ...nodesOf(tree, "A_Expr").map((expression) => expression.name),
    ...nodesOf(tree, "SubLink").map((link) => link.operName),
  ];
  return names.flatMap((name) => nameParts(name).at(-1) ?? []);
}
