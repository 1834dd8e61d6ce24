import type { Node } from "libpg-query";

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
export type NodeType = KeysOf<Node>;
export type NodeOf<Type extends NodeType> = Extract<Node, Record<Type, unknown>>[Type];

/**
 * Every object in a parse tree with the name of the field that holds it, parents first. Field names are the only
 * sure guide, as some nodes have no wrapper that names their type. It does not recurse, so depth cannot overflow it.
 */
export function walk(root: unknown, skip?: (field: string) => boolean): [field: string, value: object][] {
  const found: [string, object][] = [];
  const pending: [string, object][] = typeof root === "object" && root !== null ? [["", root]] : [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const field = next[0];
    const value = next[1] as Record<string, unknown>;
    const isList = Array.isArray(value);
    if (!isList) found.push(next);
    if (!isList && skip?.(field)) continue;
    const keys = Object.keys(value);
    for (let at = keys.length - 1; at >= 0; at--) {
      const key = keys[at] as string;
      const child = value[key];
      if (typeof child === "object" && child !== null) pending.push([isList ? field : key, child]);
    }
  }
  return found;
}

/** The nodes of one type, at any depth. What lies under a field that `skip` names is left out. */
export function nodesOf<Type extends NodeType>(
  root: unknown,
  type: Type,
  skip?: (field: string) => boolean,
): NodeOf<Type>[] {
  const found: NodeOf<Type>[] = [];
  for (const entry of walk(root, skip)) if (entry[0] === type) found.push(entry[1] as NodeOf<Type>);
  return found;
}

/** The node's content if it is of this type. */
export function as<Type extends NodeType>(node: Node | undefined, type: Type): NodeOf<Type> | undefined {
  return (node as Partial<Record<Type, NodeOf<Type>>> | undefined)?.[type];
}

/** Where the first token of an expression is that has a node of its own, which a bracket has not. */
export function startOf(node: Node | undefined): number {
  const places = [...walk(node)].map(([, part]) => (part as { location?: number }).location ?? -1);
  return places.reduce((first, at) => (at < 0 ? first : Math.min(first, at)), Infinity);
}

export function typeOf(node: Node): NodeType {
  return Object.keys(node)[0] as NodeType;
}

/** The parts of a dotted name. A star gives "*". */
export function nameParts(parts: Node[] | undefined): string[] {
  return (parts ?? []).map((part) => as(part, "String")?.sval ?? "*");
}

/** The highest `$n`. */
export function parameterCount(tree: Node): number {
  return nodesOf(tree, "ParamRef").reduce((most, { number = 0 }) => Math.max(most, number), 0);
}
