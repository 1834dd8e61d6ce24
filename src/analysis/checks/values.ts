import { distance } from "fastest-levenshtein";
import type { A_Const, A_Expr, Node } from "libpg-query";
import { LONGEST_VALUE } from "../../schema/samples.js";
import { fold, singular, wordsOf } from "../../schema/words.js";
import { nameOf, operatorOf, withoutCasts } from "../../sql/expressions.js";
import { parse } from "../../sql/parse.js";
import { qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import type { Splice } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import type { Block, BoundColumn } from "../block.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";

/** A comparison of a column, or of a value inside a JSON column, with a literal. */
export interface Filter extends BoundColumn {
  /** The keys that lead to the value inside the column. */
  path: string[];
  literal: A_Const;
  value: string;
  operator: "=" | "LIKE" | "ILIKE";
}

const MOST = { probes: 4, values: 2000, shown: 8 };

export function filtersOf(block: Block): Filter[] {
  return block.own("A_Expr").flatMap((test) => {
    const { kind, lexpr, rexpr } = test;
    const operator = kind === "AEXPR_LIKE" ? "LIKE" : kind === "AEXPR_ILIKE" ? "ILIKE" : "=";
    if (operator === "=" && !/^(=|<>|@>)$/.test(operatorOf(test))) return [];
    const [subject, other] = as(lexpr, "A_Const") ? [rexpr, lexpr] : [lexpr, rexpr];
    const place = placeOf(block, subject);
    const list = as(other, "List")?.items ?? as(other, "A_ArrayExpr")?.elements ?? [other];
    return list.flatMap((node): Filter[] => {
      const literal = as(withoutCasts(node), "A_Const");
      const value = literal?.sval?.sval;
      if (!place || !literal || !value) return [];
      if (!isJson(subject, place)) return [{ ...place, literal, value, operator }];
      return leavesOf(value, place.path).map((leaf) => ({ ...place, ...leaf, literal, operator }));
    });
  });
}

/** `prefs -> 'billing' ->> 'plan'` is the column `prefs`, with a path of two keys. */
function placeOf(block: Block, node: Node | undefined): (BoundColumn & { path: string[] }) | undefined {
  const [step, call] = [as(withoutCasts(node), "A_Expr"), as(node, "FuncCall")];
  const keyOf = (key: Node | undefined): string | undefined => as(withoutCasts(key), "A_Const")?.sval?.sval;
  const operator = step ? operatorOf(step) : "";
  const [parent, keys] = /^->>?$/.test(operator)
    ? [step?.lexpr, [keyOf(step?.rexpr)]]
    : /^#>>?$/.test(operator)
      ? [step?.lexpr, keyOf(step?.rexpr)?.match(/[^{},"]+/g) ?? [undefined]]
      : /^jsonb?_extract_path_text$/.test(nameOf(call))
        ? [call?.args?.[0], (call?.args ?? []).slice(1).map(keyOf)]
        : [];
  if (!parent || !keys) {
    const bound = block.storedColumn(withoutCasts(node));
    return bound && (as(node, "ColumnRef") || bound.column.family === "json") ? { ...bound, path: [] } : undefined;
  }
  const outer = placeOf(block, parent);
  return outer && keys.every((key) => key !== undefined) ? { ...outer, path: [...outer.path, ...keys] } : undefined;
}

/** Whether the subject is JSON itself, so that its literal is JSON too. */
function isJson(subject: Node | undefined, { column }: BoundColumn): boolean {
  const step: A_Expr = as(withoutCasts(subject), "A_Expr") ?? {};
  return column.family === "json" && !as(subject, "FuncCall") && !operatorOf(step).endsWith(">>");
}

/** The strings in a JSON document, each with its path. */
function leavesOf(json: string, path: string[]): { path: string[]; value: string }[] {
  const leaves = (part: unknown, at: string[]): ReturnType<typeof leavesOf> => {
    if (typeof part === "string") return [{ path: at, value: part }];
    const isObject = typeof part === "object" && part !== null && !Array.isArray(part);
    return isObject ? Object.entries(part).flatMap(([key, inner]) => leaves(inner, [...at, key])) : [];
  };
  try {
    return leaves(JSON.parse(json), path);
  } catch {
    return [];
  }
}

/** A filter on a value that no row holds. The database is asked only if the result is `empty`, or the samples hint at it. */
export async function absentValues(context: CheckContext, query: Query, empty: boolean): Promise<Doubt[]> {
  const filters = query.blocks
    .flatMap(filtersOf)
    .filter(({ column, path }) => column.family === (path.length > 0 ? "json" : "text"))
    .filter(({ table, column, path }) =>
      [column, ...path.map((name) => ({ ...column, name, type: "text" }))].every((each) =>
        context.privacy.isVisible(table, each),
      ),
    );
  const samples = await context.samples([...new Set(filters.map((filter) => filter.table))]);
  const suspects = filters.filter(({ column, path, value, operator }) => {
    const { values = [], category = false, keys } = samples.get(column) ?? {};
    if (path.length > 0) return !keys?.get(String(path))?.includes(JSON.stringify(value));
    if (values.includes(value)) return false;
    return empty || (operator === "=" && (category || values.some((stored) => fold(stored) === fold(value))));
  });
  const doubts: Doubt[] = [];
  for (const filter of suspects.slice(0, MOST.probes)) {
    const stored = await probe(context, filter);
    if (!stored) continue;
    const { table, operator, value } = filter;
    const nearest = nearestTo(value, stored);
    const others = nearest.length > 0 ? ` The nearest stored values are ${nearest.map(quoteText).join(", ")}.` : "";
    const text = `No row has ${table.ref}.${placeText(filter)} ${operator} ${quoteText(value)}.${others}`;
    doubts.push(doubt(LIKELY, text, respelt(query, filter, nearest)));
  }
  return doubts;
}

function placeText({ column, path }: Filter): string {
  return (
    quoteName(column.name) + path.map((key, at) => (at < path.length - 1 ? "->" : "->>") + quoteText(key)).join("")
  );
}

/** Some of the stored values, or undefined if the filter's is among them, or that cannot be told quickly. */
async function probe({ gateway, privacy }: CheckContext, filter: Filter): Promise<string[] | undefined> {
  const [table, place, wanted] = [qualifiedName(filter.table), `(${placeText(filter)})`, quoteText(filter.value)];
  const sql = `
    SELECT json_build_object('probe', json_build_object(
      'held', EXISTS (SELECT FROM ${table} WHERE ${place} ${filter.operator} ${wanted}),
      'stored', ARRAY(
        SELECT value FROM (SELECT left(${place}::text, ${LONGEST_VALUE + 1}) AS value FROM ${table} LIMIT ${PROBE.rows}) s
        WHERE length(value) <= ${LONGEST_VALUE} ${filter.path.length > 0 ? "AND value !~ '^[[{]'" : ""} GROUP BY value
        ORDER BY lower(left(value, 3)) = lower(left(${wanted}, 3)) DESC, count(*) DESC, value LIMIT ${MOST.values})))::text`;
  // A view's column, or a generated one, may be made of a private column.
  if ((await privacy.withheld(await parse(sql), ["probe"])).includes(true)) return undefined;
  const probe = await gateway.hint<{ held: boolean; stored: string[] }>(sql, "probe", PROBE.timeoutMs);
  return probe?.held ? undefined : probe?.stored.filter((value) => !privacy.holdsPrivateKey(value));
}

/** The one stored value that the literal nearly is, or ILIKE where a pattern matches only in another case. */
function respelt({ text }: Query, { literal, value, operator }: Filter, nearest: string[]): Splice[] {
  if (operator !== "=") {
    const like = text.tokens.findLast((token) => token.start < (literal.location ?? 0));
    const found = nearest.some((stored) => fold(stored).includes(fold(value).replace(/^%|%$/g, "")));
    return like && found && /^like$/i.test(like.text) ? [{ ...like, text: "ILIKE" }] : [];
  }
  const same = nearest.filter((stored) => stored.toLowerCase() === value.toLowerCase());
  const [stored, other] = same.length > 0 ? same : nearest.filter((each) => gapBetween(value, each) <= 0.34);
  const isWhole = literal.sval?.sval === value;
  return stored !== undefined && other === undefined && isWhole
    ? [{ ...text.span(literal.location), text: quoteText(stored) }]
    : [];
}

/** 0 for the same words, up to 1 for nothing in common. */
export function gapBetween(wanted: string, stored: string): number {
  const [a, b] = [wordsOf(wanted), wordsOf(stored)];
  const [x, y] = [a.map(singular).join(""), b.map(singular).join("")];
  if (x === y) return 0;
  const edits = distance(x, y) / Math.max(x.length, y.length);
  const initials = (words: string[]): string => words.map((word) => word[0]).join("");
  const abbreviates = (short: string, words: string[]): boolean =>
    short.length <= words.length + 1 && words.length > 1 && short.startsWith(initials(words));
  if (abbreviates(x, b) || abbreviates(y, a)) return 0.25;
  const [short, long] = x.length < y.length ? [x, y] : [y, x];
  return short && (long.startsWith(short) || (short.length > 3 && long.includes(short))) ? 0.1 + edits / 4 : edits;
}

function nearestTo(wanted: string, stored: string[]): string[] {
  return stored
    .map((value) => ({ value, gap: gapBetween(wanted, value) }))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, MOST.shown)
    .map(({ value }) => value);
}
