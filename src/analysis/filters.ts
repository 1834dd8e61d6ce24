import type { A_Const, A_Expr, Node } from "libpg-query";
import { castType, nameOf, operatorOf, withoutCasts } from "../sql/expressions.js";
import { as } from "../sql/tree.js";
import type { Block, BoundColumn } from "./block.js";

/** A column, or a value inside a JSON column. */
export interface Place extends BoundColumn {
  /** The keys that lead to the value inside the column. */
  path: string[];
  /** Whether it is JSON itself, so that what it is compared with is JSON too. */
  isJson: boolean;
  /** Calls such as `lower` that it goes through, the innermost first. */
  calls: string[];
  /** The literal that COALESCE gives for NULL. */
  fallback?: string;
  /** Whether it is written in a way that a plain comparison is not: under a call, or in another SELECT. */
  isIndirect?: boolean;
}

/** A comparison of a place with a literal. */
export interface Filter extends Place {
  test: A_Expr;
  literal: A_Const;
  value: string;
  operator: "=" | "LIKE" | "ILIKE";
}

/** The plain comparisons, whose column and literal can be rewritten where they stand. */
export function filtersOf(block: Block): Filter[] {
  return everyFilterOf(block).filter(({ isIndirect }) => !isIndirect);
}

export function everyFilterOf(block: Block): Filter[] {
  return block.own("A_Expr").flatMap((test) => {
    const { kind, lexpr, rexpr } = test;
    const operator = kind === "AEXPR_LIKE" ? "LIKE" : kind === "AEXPR_ILIKE" ? "ILIKE" : "=";
    if (kind === "AEXPR_NULLIF" || (operator === "=" && !/^(=|<>|@>)$/.test(operatorOf(test)))) return [];
    const [subject, other] = as(lexpr, "A_Const") ? [rexpr, lexpr] : [lexpr, rexpr];
    const place = placeOf(block, subject);
    const list = as(other, "List")?.items ?? as(other, "A_ArrayExpr")?.elements ?? [other];
    return list.flatMap((node): Filter[] => {
      const literal = as(withoutCasts(node), "A_Const");
      const value = literal?.sval?.sval;
      if (!place || !literal || !value) return [];
      if (place.fallback !== undefined && (operator !== "=" || value.toLowerCase() === place.fallback)) return [];
      const filter = { ...place, test, literal, value, operator } as const;
      if (node === other && /_(ANY|ALL)$/.test(`${kind}`))
        return place.isJson || place.fallback
          ? []
          : elementsOf(value).map((value) => ({ ...filter, value, isIndirect: true }));
      if (!place.isJson) return [filter];
      // An array contains a string that it is not equal to.
      const leaves = leavesOf(value).filter(({ path }) => path.length > 0 || operatorOf(test) !== "@>");
      return leaves.map(({ path, value }) => ({ ...filter, value, path: [...place.path, ...path] }));
    });
  });
}

/** `prefs -> 'billing' ->> 'plan'` is the column `prefs`, with a path of two keys. */
export function placeOf(block: Block, node: Node | undefined, depth = 0): Place | undefined {
  if (!node || depth > 20) return undefined;
  const inner = (part: Node | undefined, within = block): Place | undefined => placeOf(within, part, depth + 1);
  if (as(node, "ColumnRef")) {
    const [bound, computed] = [block.storedColumn(node), block.origin(node)?.computed];
    if (bound) return { ...bound, path: [], calls: [], isJson: bound.column.family === "json" };
    const place = computed && inner(computed.expression, computed.block);
    return place && { ...place, isIndirect: true };
  }
  // Under any other cast, values are equal whose texts are not.
  if (/^(text|varchar|jsonb?)$/.test(castType(node) ?? "")) {
    const place = inner(as(node, "TypeCast")?.arg);
    return place?.column.family === "json" ? place : undefined;
  }
  const call = as(node, "FuncCall");
  if (/^(lower|upper|btrim)$/.test(nameOf(call)) && call?.args?.length === 1) {
    const place = inner(call.args[0]);
    return place && !place.isJson ? { ...place, calls: [...place.calls, nameOf(call)], isIndirect: true } : undefined;
  }
  const [first, second, third] = as(node, "CoalesceExpr")?.args ?? [];
  const fallback = third ? undefined : as(second, "A_Const")?.sval;
  if (fallback) {
    const place = inner(first);
    return place && { ...place, fallback: (fallback.sval ?? "").toLowerCase(), isIndirect: true };
  }
  const step = stepOf(node);
  const outer = inner(step?.parent);
  return outer?.isJson && step?.keys.every((key) => key !== undefined)
    ? { ...outer, path: [...outer.path, ...step.keys], isJson: step.isJson }
    : undefined;
}

/** A step into a JSON value, by an operator, a function or subscripts. */
function stepOf(node: Node): { parent: Node | undefined; keys: (string | undefined)[]; isJson: boolean } | undefined {
  const keyOf = (key: Node | undefined): string | undefined => as(withoutCasts(key), "A_Const")?.sval?.sval;
  const [{ lexpr, rexpr, name }, call] = [as(node, "A_Expr") ?? {}, as(node, "FuncCall")];
  const operator = operatorOf({ name });
  if (/^[-#]>>?$/.test(operator)) {
    const keys = operator.startsWith("#") && keyOf(rexpr) ? elementsOf(keyOf(rexpr) ?? "") : [keyOf(rexpr)];
    return { parent: lexpr, keys, isJson: !operator.endsWith(">>") };
  }
  if (/^jsonb?_extract_path(_text)?$/.test(nameOf(call))) {
    const [parent, ...keys] = call?.args ?? [];
    return { parent, keys: keys.map(keyOf), isJson: !nameOf(call).endsWith("_text") };
  }
  const { arg, indirection } = as(node, "A_Indirection") ?? {};
  return indirection && { parent: arg, keys: indirection.map((at) => keyOf(as(at, "A_Indices")?.uidx)), isJson: true };
}

/** The texts in an array's literal, `{a,"b c"}`. */
function elementsOf(literal: string): string[] {
  const elements = [...literal.matchAll(/"((?:[^"\\]|\\.)*)"|[^{},"\s][^{},"]*/g)];
  return elements.map(([bare, quoted]) => quoted?.replace(/\\(.)/g, "$1") ?? bare.trim());
}

/** The strings in a JSON document that lie in no array, each with its path. */
function leavesOf(json: string): { path: string[]; value: string }[] {
  const leaves = (part: unknown, at: string[]): ReturnType<typeof leavesOf> => {
    if (typeof part === "string") return [{ path: at, value: part }];
    const isObject = typeof part === "object" && part !== null && !Array.isArray(part);
    return isObject ? Object.entries(part).flatMap(([key, inner]) => leaves(inner, [...at, key])) : [];
  };
  try {
    return leaves(JSON.parse(json), []);
  } catch {
    return [];
  }
}
