import { groupBy } from "../../group-by.js";
import { looseTokens } from "../../sql/tokens.js";
import { comparisonIn, partsOf, referencesIn, unqualified, unwrapped, withoutStrings } from "../plan/expression.js";
import type { Column, Table } from "./catalogue.js";
import { isColumnName } from "./index-shape.js";

/** A column of a table, or an expression over its columns. */
export interface Key {
  text: string;
  columns: Column[];
  /** Undefined for an expression. */
  column: Column | undefined;
}

/** One thing that a scan asks of its table's rows. */
export interface Condition {
  /** As the plan has it, without the table's alias if it is `constant`. */
  text: string;
  /**
   * How an index could answer it. `list` is IN or IS NULL, which unlike `equal` gives no rows in order. `prefix` is
   * LIKE 'abc%', and `pattern` any other match. `contains` is an operator of jsonb, arrays, ranges or full text.
   */
  kind: "equal" | "list" | "range" | "prefix" | "pattern" | "contains" | "other";
  key?: Key | undefined;
  /** What the key is compared with. A range may have two. */
  bounds: { operator: string; value: string }[];
  /** It needs no parameter, no subquery and no other table. */
  constant: boolean;
  /** The part of the rows that pass. */
  selectivity: number;
  /** That, over what the planner takes it for. */
  correction: number;
  /** The alternatives of an OR. */
  arms?: Condition[][];
}

const KINDS: [RegExp, Condition["kind"]][] = [
  [/^=$/, "equal"],
  [/^[<>]=?$/, "range"],
  [/^(~~?\*?|%)$/, "pattern"],
  [/^(@>|<@|&&|@@|@\?|\?[|&]?)$/, "contains"],
];
const COMMUTED: Record<string, string> = { "<": ">", ">": "<", "<=": ">=", ">=": "<=", "@>": "<@", "<@": "@>" };
const SUBPLAN = /\b(Sub|Init)Plan \d/;
const PARAMETER = /\$\d/;

export function conditionsOn(table: Table, alias: string, texts: string[]): Condition[] {
  const all = [...new Set(texts.flatMap((text) => partsOf(text, "AND")))].map((text) =>
    conditionOf(table, alias, text),
  );
  // The two ends of a range say more together than apart.
  const groups = groupBy(all, (condition) => (condition.kind === "range" ? condition.key?.text : condition));
  return [...groups.values()].map((group) => ({
    ...(group[0] as Condition),
    text: group.map(({ text }) => text).join(" AND "),
    bounds: group.flatMap(({ bounds }) => bounds),
    constant: group.every(({ constant }) => constant),
  }));
}

function conditionOf(table: Table, alias: string, text: string): Condition {
  const code = withoutStrings(text);
  const constant = referencesIn(text).every((to) => to.alias === alias) && !SUBPLAN.test(code) && !PARAMETER.test(code);
  const other: Condition = {
    text: constant ? unqualified(text) : text,
    kind: "other",
    bounds: [],
    constant,
    selectivity: 1,
    correction: 1,
  };
  const arms = partsOf(text, "OR");
  if (arms.length > 1) return { ...other, arms: arms.map((arm) => conditionsOn(table, alias, [arm])) };

  const [, tested = "", test] = /^(.*) (IS (?:NOT )?(?:NULL|TRUE|FALSE))$/s.exec(text) ?? [];
  if (test) return { ...other, kind: /NOT/.test(test) ? "other" : "list", key: keyOf(table, alias, tested) };
  const flag = keyOf(table, alias, text.replace(/^NOT /, ""));
  if (flag?.column) return { ...other, kind: "equal", key: flag };

  const comparison = comparisonIn(text);
  if (!comparison) return other;
  const isOwn = (side: string): boolean => referencesIn(side).some((to) => to.alias === alias);
  const { left, right, any } = comparison;
  const swapped = isOwn(right);
  if (swapped && (isOwn(left) || any)) return other;
  const [key, value] = swapped ? [keyOf(table, alias, right), left] : [keyOf(table, alias, left), right];
  const operator = (swapped && COMMUTED[comparison.operator]) || comparison.operator;
  let kind = KINDS.find(([operators]) => operators.test(operator))?.[1] ?? "other";
  if (any) kind = kind === "equal" ? "list" : "other";
  if (kind === "pattern" && (swapped || !/^'/.test(value))) kind = "other";
  if (kind === "pattern" && operator === "~~" && /^'[^%_']/.test(value)) kind = "prefix";
  return key ? { ...other, kind, key, bounds: [{ operator, value }] } : other;
}

/** Undefined unless the text depends on this table's row alone. */
export function keyOf(table: Table, alias: string, given: string): Key | undefined {
  const references = referencesIn(given);
  const columns = references.flatMap((to) =>
    table.columns.filter(({ name }) => to.alias === alias && name === to.column),
  );
  const code = withoutStrings(given);
  if (columns.length === 0 || columns.length < references.length || SUBPLAN.test(code) || PARAMETER.test(code))
    return undefined;
  const text = unwrapped(unqualified(given));
  // The planner shows a varchar, or a domain, as cast to the type whose operator it uses. That changes nothing.
  const [, inner = text, type] = /^\((.*)\)::([\w ]+)$/s.exec(text) ?? [];
  const own = columns[0]?.type.replace("character varying", "text");
  const bare = isColumnName(inner) && (type ?? own) === own;
  return { text: bare ? inner : text, columns: [...new Set(columns)], column: bare ? columns[0] : undefined };
}

/** The columns that a text names, whether or not it says of which table. */
export function columnsNamed(table: Table, texts: string[]): Column[] {
  const words = new Set(
    texts.flatMap(looseTokens).flatMap(({ kind, value }) => (kind === "constant" ? [] : value.replaceAll('""', '"'))),
  );
  return table.columns.filter(({ name }) => words.has(name));
}

export function withArms(conditions: Condition[]): Condition[] {
  return conditions.flatMap((condition) => [condition, ...withArms(condition.arms?.flat() ?? [])]);
}
