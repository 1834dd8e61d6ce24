import type { A_Const, A_Expr, Node } from "libpg-query";
import { nameOf, operatorOf, withoutCasts } from "./expressions.js";
import type { Template } from "./parameters.js";
import type { Span, SqlText } from "./text.js";
import { as, nameParts, nodesOf, walk } from "./tree.js";

/** A literal that could be a parameter. With `value` for it, the statement means what it did. */
export interface ParameterSuggestion {
  name: string;
  value: string | string[];
  /** Where it stands, in UTF-16 units. There, write `before`, `:name` and `after`. */
  places: { start: number; end: number; before: string; after: string }[];
}

interface Literal extends Span {
  name: string;
  value: string | string[];
  before?: string;
  after?: string;
}

const MOST = 20;
/** Finding each literal takes a pass over the tokens, so a longer statement gets no suggestions. */
const MOST_TOKENS = 3000;
const IS_DATE = /^\d{4}-\d\d-\d\d/;
/** What to call the value, by its operator: where it is a date, and where it is not. */
const NAMES: Record<string, [string, string]> = {
  "=": ["#", "#"],
  "<>": ["except_#", "except_#"],
  ">": ["#_after", "#_above"],
  ">=": ["#_from", "min_#"],
  "<": ["#_before", "#_below"],
  "<=": ["#_until", "max_#"],
};
const MIRRORED: Record<string, string> = { ">": "<", ">=": "<=", "<": ">", "<=": ">=" };

/** The values that a statement filters by, and its LIMIT. */
export function suggestParameters({ text, tree, names }: Template): ParameterSuggestion[] {
  if (text.tokens.length > MOST_TOKENS) return [];
  const literals = [
    ...nodesOf(tree, "A_Expr").flatMap((test) => comparedIn(test, text)),
    ...[...walk(tree)].flatMap(
      ([field, node]) => (field === "limitCount" && literalOf(node as Node, text, "limit")) || [],
    ),
  ];
  const suggestions = new Map<string, ParameterSuggestion>();
  const taken = new Set(names);
  const units = (bytes: number): number => text.slice({ start: 0, end: bytes }).length;
  let done = 0;
  for (const { name, value, start, end, before = "", after = "" } of literals.sort((a, b) => a.start - b.start)) {
    // An expression that is both selected and grouped by must have one parameter in both places.
    const key = JSON.stringify([name, value]);
    if (start < done || (suggestions.size === MOST && !suggestions.has(key))) continue;
    done = end;
    const suggestion = suggestions.get(key) ?? { name: freeName(name, taken), value, places: [] };
    const gap = /^[\p{L}_]/u.test(text.slice({ start: end, end: end + 4 })) ? " " : "";
    suggestion.places.push({ start: units(start), end: units(end), before, after: after + gap });
    suggestions.set(key, suggestion);
  }
  return [...suggestions.values()];
}

function comparedIn(test: A_Expr, text: SqlText): Literal[] {
  const isMirrored = test.kind === "AEXPR_OP" && !subjectName(test.lexpr);
  const [subject, other] = isMirrored ? [test.rexpr, test.lexpr] : [test.lexpr, test.rexpr];
  const name = subjectName(subject);
  if (!name) return [];
  const items = as(other, "List")?.items ?? [];
  const compared = (node: Node | undefined, operator: string): Literal[] => {
    const [ofDate, plain] = NAMES[operator] ?? [];
    if (!ofDate || !plain) return [];
    const literal = literalOf(node, text, name);
    if (!literal) return periodsIn(node, text);
    return [{ ...literal, name: (IS_DATE.test(String(literal.value)) ? ofDate : plain).replace("#", name) }];
  };

  switch (test.kind) {
    case "AEXPR_OP":
      return compared(other, (isMirrored && MIRRORED[operatorOf(test)]) || operatorOf(test));
    case "AEXPR_BETWEEN":
      return [...compared(items[0], ">="), ...compared(items[1], "<=")];
    case "AEXPR_IN":
      return listIn(test, items, text, name);
    case "AEXPR_LIKE":
    case "AEXPR_ILIKE": {
      const pattern = as(other, "A_Const") && literalOf(other, text, name);
      const part = /^%([^%]+)%$/.exec(String(pattern?.value))?.[1];
      if (!pattern) return [];
      if (!part) return [{ ...pattern, name: `${name}_pattern` }];
      const verb = operatorOf(test).startsWith("!") ? "lacks" : "contains";
      return [{ ...pattern, name: `${name}_${verb}`, value: part, before: "('%' || ", after: " || '%')" }];
    }
    default:
      return [];
  }
}

/** `IN (1, 2)` becomes `= ANY(:ids)`, which takes any number of values. */
function listIn(test: A_Expr, items: Node[], text: SqlText, name: string): Literal[] {
  const literals = items.flatMap((item) => (as(item, "A_Const") && literalOf(item, text, name)) || []);
  const last = literals.at(-1);
  if (!last || literals.length < items.length) return [];
  const isNegated = operatorOf(test) === "<>";
  return [
    {
      name: isNegated ? `except_${name}` : name,
      value: literals.flatMap(({ value }) => value),
      start: test.location ?? 0,
      end: text.span(last.end).end,
      before: isNegated ? "<> ALL(" : "= ANY(",
      after: literals.some(({ after }) => after) ? "::numeric[])" : ")",
    },
  ];
}

/** The `interval '30 days'` of `now() - interval '30 days'`. */
function periodsIn(node: Node | undefined, text: SqlText): Literal[] {
  return nodesOf(node, "TypeCast", (field) => field === "SubLink")
    .filter(({ typeName }) => nameParts(typeName?.names).at(-1) === "interval")
    .flatMap((cast) => literalOf({ TypeCast: cast }, text, "period") ?? []);
}

function literalOf(node: Node | undefined, text: SqlText, name: string): Literal | undefined {
  const cast = as(node, "TypeCast");
  const constant = as(cast?.arg ?? node, "A_Const");
  const value = constant && constantText(constant);
  if (value === undefined || constant?.location === undefined) return undefined;
  const isNegative = !constant.sval && value.startsWith("-");
  const span = text.span(constant.location, isNegative ? 2 : 1);
  // As in -(5), or U&'…' UESCAPE '!', the literal may have more tokens than these.
  if (/^u&|^-.*[(-]$/is.test(text.slice(span))) return undefined;
  // Beside an integer column a parameter is an integer, and would refuse 1.5.
  const after = constant.fval && !/^-?\d+$/.test(value) ? "::numeric" : "";
  if (!cast || (cast.location ?? -1) >= 0) return { name, value, ...span, after };

  // `date '2026-01-01'` has no form with a parameter but the cast. In `interval '1' day`, the type goes on after it.
  const start = cast.typeName?.location ?? -1;
  if (start < 0 || cast.typeName?.typmods) return undefined;
  return { name, value, start, end: span.end, after: `::${text.slice({ start, end: span.start }).trimEnd()}` };
}

/** The parser leaves a zero, a false and an empty text out of its tree. */
function constantText({ sval, ival, fval, boolval }: A_Const): string | undefined {
  if (sval) return sval.sval ?? "";
  if (ival) return String(ival.ival ?? 0);
  return boolval ? String(boolval.boolval ?? false) : fval?.fval;
}

/** `total` for `sum(o.total)`, `count` for `count(*)`, `year` for `extract(year FROM day)`; none for a constant. */
function subjectName(node: Node | undefined): string | undefined {
  const call = as(withoutCasts(node), "FuncCall");
  const key =
    as(node, "A_Expr") && operatorOf(as(node, "A_Expr") ?? {}) === "->>" ? as(node, "A_Expr")?.rexpr : undefined;
  const part = /^(extract|date_part)$/.test(nameOf(call)) ? call?.args?.[0] : key;
  const column = nodesOf(node, "ColumnRef", (field) => field === "SubLink")[0];
  const word = as(part, "A_Const")?.sval?.sval ?? (call?.agg_star ? nameOf(call) : nameParts(column?.fields).at(-1));
  const name = word?.replace(/(?<=\p{Ll})(?=\p{Lu})|[^\p{L}\p{M}\p{N}]+/gu, "_").toLowerCase();
  return name?.replace(/^(?=[\p{N}\p{M}])/u, "_");
}

function freeName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  taken.add(name);
  return name;
}
