import type { Parameter } from "../../src/server/routes/reports.js";

export type Value = Parameter["default"];

/** "Order date from" for `order_date_from`. */
export function labelOf(name: string): string {
  const words = name.replaceAll("_", " ").trim() || name;
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A value as a field or an address holds it. A list is in PostgreSQL's array syntax, without the braces. */
export function textOf(value: Value): string {
  if (!Array.isArray(value)) return value ?? "";
  const isBare = (item: string): boolean => !/^$|^null$|^[\s[]|\s$|[,"\\{}]/i.test(item);
  const quoted = (item: string): string => (isBare(item) ? item : `"${item.replace(/["\\]/g, "\\$&")}"`);
  return value.map((item) => (item === null ? "NULL" : quoted(item))).join(", ");
}

export function itemsOf(text: string): string[] {
  const items = text.replace(/^\{(.*)\}$/s, "$1").matchAll(/"((?:[^"\\]|\\.)*)"|[^,\s][^,]*/gs);
  return [...items].map(([bare, quoted]) => quoted?.replace(/\\(.)/gs, "$1") ?? bare.trim());
}

/** Whether an empty field is a value: NULL, an empty text, or a box that is not ticked. */
export function mayBeEmpty({ nullable, type }: Parameter): boolean {
  return nullable || /^(text|character varying|bpchar|citext|boolean)$/.test(type);
}

/** What each field shows: the address's value, or else the default. */
export function fieldsOf(parameters: Parameter[], query: URLSearchParams): Map<string, string> {
  return new Map(parameters.map(({ name, default: fallback }) => [name, query.get(name) ?? textOf(fallback)]));
}

/** The values to run with, or undefined while the person has yet to give one. */
export function valuesOf(parameters: Parameter[], query: URLSearchParams): Record<string, Value> | undefined {
  const entries = parameters.map((parameter): [string, Value] => {
    const { name, type, nullable } = parameter;
    const text = query.get(name);
    if (text === null) return [name, parameter.default];
    if (text !== "") return [name, text];
    if (!mayBeEmpty(parameter)) return [name, undefined];
    return [name, nullable ? null : type === "boolean" ? "false" : ""];
  });
  return entries.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(entries);
}
