import type { A_Expr } from "libpg-query";
import { type Doubt, GRAVE, LIKELY, type Rewrite } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { keyOf } from "../../schema/naming.js";
import { conjuncts, equality, operatorOf } from "../../sql/expressions.js";
import { quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import { numbersIn, type Question } from "../question.js";

// What a question says about comparing and excluding, set against its query's conditions.

export const NEGATION =
  /\b(not|no|never|without|except|excluding|neither|none|other than)\b(?! (more|less|fewer|later|earlier|longer))|n't\b/;
const NEGATED = /\b(not|except|is null|false)\b|<>|!=|= 0\b|<=? [01]\b/;

/** By the words before a number, or else after it. The longer phrase comes first. */
const COMPARISONS: [RegExp, string][] = [
  [
    /(at least|no less than|no fewer than|not less than|minimum of) #|# or (more|above|higher|greater|later|older|after)/,
    ">=",
  ],
  [/(at most|no more than|not (\w+ )?more than|up to) #|# or (less|fewer|below|lower|earlier|younger|before)/, "<="],
  [
    /((more|greater|larger|higher|bigger|longer|heavier|later) than|over|above|exceeds?|exceeding|(?<!or )after) #/,
    ">",
  ],
  [/((less|fewer|smaller|lower|shorter|lighter|earlier|cheaper) than|under|below|(?<!or )before) #/, "<"],
];

export function comparisons({ prose, numbers }: Question, query: Query): Doubt[] {
  if (NEGATION.test(prose.replace(/not (\w+ )?more than/, "")) || /not in|except/.test(query.outline)) return [];
  const tests = query.blocks
    .flatMap((block) => block.own("A_Expr"))
    .filter((test) => /^([<>]=?|=)$/.test(operatorOf(test)));
  return numbers.flatMap(({ written, values }): Doubt[] => {
    const marked = prose.replace(new RegExp(`(age |year |\\$)?\\b${written.replace(".", "\\.")}\\b`), "#");
    const wanted = COMPARISONS.find(([phrase]) => phrase.test(marked))?.[1];
    const [test, ...others] = tests.filter(({ rexpr }) => {
      const constant = as(rexpr, "A_Const");
      return values.includes(Number(constant?.ival?.ival ?? constant?.fval?.fval));
    });
    if (!wanted || !test || others.length > 0 || operatorOf(test) === wanted) return [];
    const text = `The question asks for ${wanted} ${written}, and the query tests for ${operatorOf(test)}.`;
    return [
      {
        weight: GRAVE,
        text,
        suggestions: [{ splices: [{ ...query.text.span(test.location), text: wanted }], why: text }],
      },
    ];
  });
}

export function missingComparison({ prose, numbers }: Question, query: Query): Doubt[] {
  const phrase = /\b(?!other|rather)(more|less|\w+er) than\b|\b(above|below) (the )?average\b/.exec(prose)?.[0];
  if (!phrase || numbers.length > 0 || /[<>]|\bbetween\b/.test(query.outline.replaceAll("<>", ""))) return [];
  return [{ weight: LIKELY, text: `The question says "${phrase}", and the query compares nothing so.` }];
}

export function negation({ prose, given, isEnglish }: Question, query: Query): Doubt[] {
  const negates = NEGATED.test(query.outline.replaceAll("is not null", ""));
  if (NEGATION.test(prose) && !negates && !/[<>]|'[fn]\w*'/i.test(query.text.sql)) {
    const text = "The question excludes something, and the query does not.";
    return [{ weight: GRAVE, text, suggestions: [excluded(query, text), flipped(query, text)] }];
  }
  const not = query.text.tokens.find(
    ({ text }, at, all) => /^not$/i.test(text) && /^(in|exists)$/i.test(all[at + 1]?.text ?? ""),
  );
  if (
    not &&
    isEnglish &&
    !NEGATION.test(given) &&
    !/\b(only|un\w+ed|missing|lack|outside|absent|yet|but|zero|0\b|empty|idle|inactive)/.test(given)
  ) {
    const text = "The query excludes rows, though the question does not ask for that.";
    return [{ weight: GRAVE, text, culprit: "NOT", suggestions: [{ splices: query.without(not), why: text }] }];
  }
  // "Has no cat" is not "has something other than a cat".
  const unequal = query.top
    ?.own("A_Expr", query.top.select.whereClause ?? [])
    .find((test) => operatorOf(test) === "<>");
  const subject = query.top?.column(query.outputs[0]?.val)?.table;
  const tested = query.top?.column(unequal?.lexpr)?.table;
  const toMany = query.tables.some((table) => table.links.some(({ from, to }) => from === table && to === subject));
  if (!unequal || !subject || tested === subject || !toMany || /other than/.test(prose) || !NEGATION.test(prose))
    return [];
  const text = `The query also finds rows of ${subject.ref} that have what the question excludes, among other things.`;
  return [{ weight: LIKELY, text, suggestions: [excluded(query, text, unequal)] }];
}

function flipped(query: Query, why: string): Rewrite | undefined {
  const [test, ...others] = query.top?.own("A_Expr", query.top.select.whereClause ?? []) ?? [];
  if (!test || others.length > 0 || operatorOf(test) !== "=" || test.kind !== "AEXPR_OP") return undefined;
  return { splices: [{ ...query.text.span(test.location), text: "<>" }], why };
}

/** The rows of the first table shown that the query's joins and conditions do not find. */
function excluded(query: Query, why: string, unequal?: A_Expr): Rewrite | undefined {
  const { top, text } = query;
  const { from, where, group } = query.clauses();
  const shown =
    top?.own("ColumnRef", top.select.targetList ?? []).map((reference) => top.resolve(reference)?.source) ?? [];
  const source = shown[0] ?? top?.sources[0];
  const key = source?.table && keyOf(source.table);
  if (
    !top ||
    !from ||
    group ||
    !source?.table ||
    !key ||
    query.conditions().length > 1 ||
    top.sources.length < 2 ||
    shown.some((each) => each !== source)
  )
    return undefined;
  const span = { start: from.start, end: (where ?? from).end };
  const operator = unequal && text.span(unequal.location);
  const found = operator
    ? `${text.slice({ ...span, end: operator.start })}=${text.slice({ ...span, start: operator.end })}`
    : text.slice(span);
  const alias = source.range?.alias ? ` ${quoteName(source.alias)}` : "";
  const name = query.nameFor(source.table, key);
  return {
    splices: [{ ...span, text: `FROM ${source.table.ref}${alias} WHERE ${name} NOT IN (SELECT ${name} ${found})` }],
    why,
  };
}

/** No row is both `a = 1 AND a = 2`. "Both" asks for what two queries have in common, which OR does not give either. */
export function contradictions({ prose }: Question, query: Query): Doubt[] {
  const { top, text } = query;
  const spans = query.conditions();
  const isBoth = /\bboth\b/.test(prose);
  const tests = conjuncts(top?.select.whereClause).map((node) => as(node, "A_Expr"));
  const subjects = tests.map((test) => (as(test?.rexpr, "A_Const") ? top?.column(test?.lexpr) : undefined));
  const columns = subjects.map((subject) => subject && `${subject.source.alias}.${subject.column.name}`);
  const bound = (at: number): number =>
    numbersIn(text.slice(spans[at] ?? { start: 0, end: 0 }).split(/[<>]/)[1] ?? "")[0]?.values[0] ?? NaN;
  const clash = (a: number, b: number): boolean => {
    const [x, y] = [operatorOf(tests[a] ?? {}), operatorOf(tests[b] ?? {})];
    if (a === b || !columns[a] || columns[a] !== columns[b]) return false;
    return (x === "=" && y === "=") || (x.startsWith(">") && y.startsWith("<") && bound(a) > bound(b));
  };
  const [a, b] = tests.flatMap((_, a) => tests.flatMap((_, b) => (clash(a, b) ? [[a, b]] : [])))[0] ?? [];
  const written = spans.map((span) => text.slice(span));
  const common = (...sides: string[][]): Rewrite => {
    const [first, second] = sides.map((side) => text.spliced(query.where(side)));
    return { splices: [query.replacement(`${first} INTERSECT ${second}`)], why };
  };
  const why = isBoth ? "The question asks for what both have in common." : "No row can meet both conditions at once.";
  if (a !== undefined && b !== undefined && spans.length === tests.length) {
    const rest = written.filter((_, at) => at !== a && at !== b);
    const either = { splices: [query.where([...rest, `${written[a]} OR ${written[b]}`])], why };
    const both = common([...rest, written[a] as string], [...rest, written[b] as string]);
    return [
      {
        weight: GRAVE,
        text: why,
        suggestions: /\b(or|either)\b/.test(prose) || query.aggregates.length > 0 ? [either] : [both],
      },
    ];
  }
  const or = as(top?.select.whereClause, "BoolExpr");
  const list = tests.length === 1 && tests[0]?.kind === "AEXPR_IN" ? as(tests[0].rexpr, "List")?.items : undefined;
  if (!isBoth || !written[0] || top?.select.havingClause) return [];
  const [, column, first, second] = /^(.+?) in \((.+?), *(.+)\)$/is.exec(written[0]) ?? [];
  const isEither = or?.boolop === "OR_EXPR" && or.args?.length === 2 && or.args.every((side) => equality(side));
  const sides =
    list?.length === 2 ? [`${column} = ${first}`, `${column} = ${second}`] : isEither ? written[0].split(/ or /i) : [];
  return sides.length === 2
    ? [{ weight: LIKELY, text: why, suggestions: [common(...sides.map((side) => [side]))] }]
    : [];
}
