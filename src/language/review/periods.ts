import { type Doubt, LIKELY } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { isWithin, type Span } from "../../sql/text.js";
import type { Question } from "../question.js";

/** "In the last month" runs back from today, and is not one of these. */
const PERIOD =
  /(?<!\b(?:the|since|before|until|of|to|than|inclusive) )\b(?:(this|last) (week|month|quarter|year)|(today|yesterday))\b/;

/** "This year" is a year of the calendar, and not the 365 days up to now. */
export function periods({ prose }: Question, query: Query): Doubt[] {
  const [phrase, which, unit = "day", day] = PERIOD.exec(prose) ?? [];
  const spans = query.conditions();
  const timed = query.uses.filter(({ block, column }) => block === query.top && column.family === "time");
  const holds = (span: Span): boolean => timed.some(({ reference }) => isWithin(span, reference.location));
  const written = spans.filter(holds).map((span) => query.text.slice(span));
  if (
    !phrase ||
    !query.top ||
    query.blocks.length > 1 ||
    written.some((each) => /date_trunc|extract|date_part|'\d{4}-/i.test(each))
  )
    return [];
  if (
    day &&
    written.some((each) => /(?<![<>])= *\(?current_date/i.test(each)) &&
    timed.every(({ column }) => column.type === "date")
  )
    return [];

  const start = day ? "current_date" : `date_trunc('${unit}', current_date)`;
  const length = `interval '${unit === "quarter" ? "3 months" : `1 ${unit}`}'`;
  const [from, to] =
    which === "this" || day === "today" ? [start, `${start} + ${length}`] : [`${start} - ${length}`, start];
  const dates = query.tables.flatMap((table) =>
    table.columns.filter(({ family }) => family === "time").map((column) => ({ table, column })),
  );
  const choices: { table: Table; column: Column }[] = timed.length > 0 ? timed.slice(-1) : dates;
  const text = `The query does not keep to ${phrase}, as the calendar has it.`;
  const suggestions = (choices.length === 1 ? choices : []).map(({ table, column }) => {
    const name = query.nameFor(table, column);
    const others = spans.filter((span) => !holds(span)).map((span) => query.text.slice(span));
    return { splices: [query.where([...others, `${name} >= ${from}`, `${name} < ${to}`])], why: text };
  });
  const isKept = written.some((each) => each.endsWith(`< ${to}`));
  return isKept || dates.length === 0 ? [] : [{ weight: LIKELY, text, suggestions }];
}
