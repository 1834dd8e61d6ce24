import { as } from "../../sql/tree.js";
import type { Asked } from "./asked.js";
import type { Query } from "./query.js";
import { GRAVE, LIKELY, SLIGHT, type Suspicion } from "./suspicion.js";

// "Only those from Bergen" is the question before it, with one thing changed.

const GOES_ON =
  /^\W*(only|just|now|and|also|but|same|what about|how about|by|per|how many( are there| in total)?\W*$)|\b(those|these|them|they|the above|ones)\b/;
const NARROWS = /^\W*(only|just|and|but|what about|how about|(of|among) (those|these|them),? only)\b/;
const WIDENS = /\b(all|overall|instead|regardless|any|other|rest|whole|without)\b/;

export function goesOn({ prose, previous }: Asked): boolean {
  return previous !== undefined && GOES_ON.test(prose);
}

export function followUp(asked: Asked, query: Query): Suspicion[] {
  const { previous, prose } = asked;
  if (!previous || !goesOn(asked)) return [];
  if (
    previous.outline === query.outline &&
    String(previous.constants.map(({ value }) => value)) === String(query.constants.map(({ value }) => value))
  ) {
    return [{ weight: GRAVE, text: "This is the same query as for the question before." }];
  }
  const shape = ({ outputs }: Query): string =>
    String(outputs.map(({ val }) => (as(val, "FuncCall") ? "figure" : "value")));
  const reshaped =
    NARROWS.test(prose) && asked.matches.length + asked.numbers.length > 0 && shape(previous) !== shape(query);
  return [
    ...(WIDENS.test(prose.replace(/all (of )?(those|these|them)/, "")) ? [] : lostConditions(previous, query)),
    ...(reshaped
      ? [{ weight: 1.5 * SLIGHT, text: "The query gives another kind of result than the one before." }]
      : []),
  ];
}

/** The conditions of the query before, on columns that this one does not test. */
function lostConditions(previous: Query, query: Query): Suspicion[] {
  const tested = query.uses
    .filter(({ block, reference }) => block.own("ColumnRef", block.select.whereClause ?? []).includes(reference))
    .map(({ column }) => column);
  return previous.conditions().flatMap((span): Suspicion[] => {
    const inside = ({ location = 0 }: { location?: number }): boolean => span.start <= location && location < span.end;
    const [use, ...others] = previous.uses.filter((each) => each.block === previous.top && inside(each.reference));
    if (!use || others.length > 0 || use.reference.location !== span.start || tested.includes(use.column)) return [];
    const name = previous.text.span(span.start, 2 * (use.reference.fields?.length ?? 1) - 1);
    const condition = query.nameFor(use.table, use.column) + previous.text.slice({ start: name.end, end: span.end });
    const text = `The question before had the condition ${previous.text.slice(span)}, and this query does not.`;
    return [
      { weight: LIKELY, text, mends: query.top ? [{ splices: [query.withCondition(condition)], why: text }] : [] },
    ];
  });
}
