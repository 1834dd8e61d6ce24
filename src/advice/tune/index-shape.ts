import { isCall } from "../plan/expression.js";

export interface IndexKey {
  /** A column or an expression, as PostgreSQL prints it. */
  text: string;
  descending?: boolean;
  nullsFirst?: boolean;
  /** Left out for the type's default. */
  operatorClass?: string | undefined;
}

/** What an index is, whether it exists or not. */
export interface Index {
  method: string;
  keys: IndexKey[];
  include: string[];
  where?: string | undefined;
}

export function isColumnName(text: string): boolean {
  return /^(?:[\p{L}_][\p{L}\d_$]*|"(?:[^"]|"")+")$/u.test(text);
}

/** All of a CREATE INDEX that follows the table's name. */
export function keySql({ method, keys, include, where }: Index): string {
  const listed = keys.map(({ text, operatorClass, descending = false, nullsFirst = false }) => {
    const nulls = nullsFirst !== descending && `NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
    const isBare = isColumnName(text) || isCall(text);
    return [isBare ? text : `(${text})`, operatorClass, descending && "DESC", nulls].filter(Boolean).join(" ");
  });
  return [
    method !== "btree" && `USING ${method}`,
    `(${listed.join(", ")})`,
    include.length > 0 && `INCLUDE (${include.join(", ")})`,
    where && `WHERE ${where}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Whether `wide` can do all that `narrow` can. */
export function subsumes(wide: Index, narrow: Index): boolean {
  const held = [...wide.keys.map(({ text }) => text), ...wide.include];
  const sameClass = (a: IndexKey, b: IndexKey): boolean =>
    classOf(a) === classOf(b) || (classOf(a) === "" && classOf(b) === "jsonb_path_ops");
  return (
    wide.method === narrow.method &&
    (!wide.where || wide.where === narrow.where) &&
    narrow.keys.every((key, at) => wide.keys[at]?.text === key.text && sameClass(wide.keys[at], key)) &&
    (narrow.keys.length === 1 ||
      sortsAs(wide.keys, narrow.keys) ||
      sortsAs(wide.keys.slice(1), narrow.keys.slice(1))) &&
    narrow.include.every((column) => held.includes(column)) &&
    (narrow.keys.length > 1 || sortsAs(wide.keys, narrow.keys))
  );
}

/** Whether keys start with this order, read forwards or backwards. */
export function sortsAs(keys: IndexKey[], order: IndexKey[]): boolean {
  return [false, true].some((backwards) =>
    order.every(({ text, descending = false, nullsFirst = false }, at) => {
      const key = keys[at];
      const flips = [!!key?.descending !== descending, !!key?.nullsFirst !== nullsFirst];
      return key?.text === text && flips.every((flip) => flip === backwards);
    }),
  );
}

/** Without its schema. `varchar_pattern_ops` is `text_pattern_ops` by another name. */
export function classOf({ operatorClass = "" }: IndexKey): string {
  return operatorClass.replace(/^.*\./, "").replace("varchar_", "text_");
}
