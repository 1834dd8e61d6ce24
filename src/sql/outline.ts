import { closest, distance } from "fastest-levenshtein";
import { isOneOf, looseTokens, type Token, tokensUntil } from "./tokens.js";

/** What a write was meant to do, as far as its words tell. It need not parse, or be whole. */
export interface Outline {
  operation: "insert" | "update" | "delete" | "merge";
  tokens: Token[];
  /** The table's name, by its parts. */
  name: string[];
  /** The name and any alias. */
  target: Token[];
  /** An UPDATE's SET list. */
  assignments: Token[];
  /** What says which rows: from FROM, USING or WHERE on. Empty if nothing does. */
  selection: Token[];
  /** An INSERT's column list, and for each row of its VALUES, or for its SELECT list, the tokens of each value. */
  columns: string[];
  rows: Token[][][];
}

const OPERATIONS = new Map<string, Outline["operation"]>([
  ["insert", "insert"],
  ["update", "update"],
  ["delete", "delete"],
  ["truncate", "delete"],
  ["merge", "merge"],
]);

/** An outline of each write in a text, those in a WITH and after a semicolon included. */
export function outlineWrites(sql: string): Outline[] {
  const tokens = looseTokens(sql);
  const starts = tokens.flatMap((token, at) => {
    const operation = operationAt(token, tokens[at - 1]);
    return operation ? { operation, at } : [];
  });
  return starts.map(({ operation, at }, index) =>
    outline(operation, tokensUntil(tokens.slice(at + 1, starts[index + 1]?.at), ";", "returning")),
  );
}

/** A query for the rows that an UPDATE or a DELETE meets, each as text. */
export function rowsQuery({ target, selection }: Outline): string {
  const text = (tokens: Token[]): string =>
    tokens.map(({ text, start }, at) => (tokens[at + 1]?.start === start + text.length ? text : `${text} `)).join("");
  const rest = isOneOf(selection[0], "where") ? text(selection) : `, ${text(selection.slice(1))}`;
  return `SELECT ROW(${target.at(-1)?.text}.*)::text FROM ${text(target)} ${rest}`;
}

function operationAt({ kind, value }: Token, before: Token | undefined): Outline["operation"] | undefined {
  // FOR UPDATE, DO UPDATE and MERGE's THEN DELETE start no statement.
  if (kind !== "word" || isOneOf(before, "for", "key", "do", "then", "on", ".")) return undefined;
  if (before && !isOneOf(before, ";")) return OPERATIONS.get(value);
  const nearest = closest(value, ["select", ...OPERATIONS.keys()]);
  return distance(value, nearest) <= 2 ? OPERATIONS.get(nearest) : undefined;
}

function outline(operation: Outline["operation"], tokens: Token[]): Outline {
  const start = tokens.findIndex((token) => !isOneOf(token, "into", "from", "table", "only"));
  const after = start < 0 ? [] : tokens.slice(start);
  const end = after.findIndex((token) => isOneOf(token, "(", "set", "where", "using", "values", "select", "default"));
  const [target, rest] = end < 0 ? [after, []] : [after.slice(0, end), after.slice(end)];
  const name = target.filter((_, at) => at === 0 || isOneOf(target[at - 1], ".")).map(({ value }) => value);
  const head = tokensUntil(rest, "from", "using", "where", "on");
  const selection = isOneOf(rest[head.length], "on") ? [] : rest.slice(head.length);
  const isInsert = operation === "insert";
  const [columns = []] = isInsert && isOneOf(rest[0], "(") ? listsIn(head) : [];
  const beforeRows = tokensUntil(head, "values", "select");
  const rows = head.slice(beforeRows.length + 1);
  return {
    operation,
    tokens,
    name,
    target,
    assignments: operation === "update" ? head : [],
    selection: operation === "merge" ? tokensUntil(selection, "when") : selection,
    columns: columns.map(([column]) => column?.value ?? ""),
    rows: !isInsert ? [] : isOneOf(head[beforeRows.length], "values") ? listsIn(rows) : [itemsIn(rows)],
  };
}

/** The items of each list in `(a, b), (c, d)`. */
function listsIn(tokens: Token[]): Token[][][] {
  return itemsIn(tokens).map((list) => itemsIn(tokensUntil(list.slice(1))));
}

function itemsIn(tokens: Token[]): Token[][] {
  const items: Token[][] = [];
  for (let at = 0; at < tokens.length; at += (items.at(-1)?.length ?? 0) + 1) {
    items.push(tokensUntil(tokens.slice(at), ","));
  }
  return items;
}
