import type { Match } from "../schema/matches.js";
import type { Table } from "../schema/snapshot.js";
import { termsOf } from "../schema/words.js";
import type { Evidence } from "./figures.js";
import { centsToldAsUnits, unsupportedAmounts } from "./money.js";

/** How an answer begins when the database does not hold what was asked for. */
export const CANNOT_ANSWER = "The database cannot answer this";

const DECLINES =
  /\b(cannot|can['’]?t|can not|unable|could ?n['’o]t|won['’]t|not (able|possible|allowed|permitted)|read-only|only read|refused|blocked|denied|failed|timed out|too (costly|expensive)|(does|do) ?n['’o]t (have|hold|contain|store|record|track|include|exist)|no (such|table|column|data|information|way))\b/i;
/** "Anything else?" after a claim asks nothing about the question. */
const ASKS_BACK = /^[^.!]*\?|\b(do you mean|did you mean|clarify|specify|which one)\b/i;
const ABOUT_SCHEMA =
  /\b(tables|columns?|schemas?|views|(primary|foreign) keys?|index(es)?|sql|query|queries|structure|describe|relat(ed?|ionships?)|(what|which) (table|view)|(what|who) (are|can) you|can i ask|(about|what is|what['’]s)( in)? (this|the|my) database)\b/i;

/** Whether a reply says that it cannot answer, or asks something back. */
export function declines(text: string): boolean {
  return DECLINES.test(text) || ASKS_BACK.test(text);
}

/** What is wrong with an answer: one wording for the model, and one for the user should the model insist. */
export interface Objection {
  toModel: string;
  toUser: string;
}

interface Claim {
  question: string;
  answer: string;
  evidence: Evidence;
  /** Whether any tool gave a result in this turn. */
  looked: boolean;
  /** What the model was told of the database. */
  briefing: { tables: Table[]; omitted: number; schema: string; matches: Match[] };
}

export function objectionTo({ question, answer, evidence, looked, briefing }: Claim): Objection | undefined {
  const { tables, omitted, schema } = briefing;
  const aboutSchema = ABOUT_SCHEMA.test(question);
  const ofKind = (kind: string): number => tables.filter((table) => table.kind === kind).length;
  const counts = [tables.length + omitted, ...tables.flatMap((table) => [ofKind(table.kind), table.columns.length])];
  const texts = [...evidence.texts, ...(aboutSchema && !evidence.results.length ? [schema, counts.join(" ")] : [])];
  const inCents = centsToldAsUnits(answer, question, evidence.results);
  if (inCents) return { toModel: `${inCents} Answer again.`, toUser: inCents };
  const figures = unsupportedAmounts(answer, { ...evidence, texts }).join(", ");
  if (figures) {
    return {
      toModel: `No result of this turn holds ${figures}. Get the figure with run_query, or answer again without it. Earlier turns may be out of date.`,
      toUser: `No query result supports ${figures} in this answer.`,
    };
  }
  if (looked || aboutSchema || declines(answer)) return undefined;
  const names = new Set(tables.flatMap((table) => [table, ...table.columns]).flatMap(({ name }) => termsOf(name)));
  const aboutData = termsOf(`${question} ${answer}`).some((term) => names.has(term));
  const aboutValues = briefing.matches.length > 0;
  if (!(aboutData || aboutValues) || /^(ok|okay|done)\W*$/i.test(answer)) return undefined;
  return {
    toModel: `You answered without running a query. Check with run_query, or begin your answer with "${CANNOT_ANSWER}".`,
    toUser: "The model ran no query, so nothing in the database supports this answer.",
  };
}
