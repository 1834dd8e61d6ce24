import type { Table } from "../../schema/snapshot.js";
import { termsOf } from "../../schema/words.js";
import { type Evidence, unsupportedFigures } from "./figures.js";

/** How an answer begins when the database does not hold what was asked for. */
export const CANNOT_ANSWER = "The database cannot answer this";

const DECLINES =
  /\b(cannot|can['’]?t|can not|unable|could ?n['’o]t|not (able|possible|allowed|permitted)|read-only|refused|(does|do) ?n['’o]t (have|hold|contain|store|record|track|include|exist)|no (such|table|column|data|information|way))\b/i;
const ABOUT_SCHEMA = /\b(tables?|columns?|schemas?|views?|keys?|index(es)?|database|sql|query|queries|you)\b/i;

/** Whether a reply says that it cannot answer, or asks something back. */
export function declines(text: string): boolean {
  return DECLINES.test(text) || text.trimEnd().endsWith("?");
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
  /** The tables that the model was shown. */
  tables: Table[];
}

export function objectionTo({ question, answer, evidence, looked, tables }: Claim): Objection | undefined {
  const aboutSchema = ABOUT_SCHEMA.test(question);
  const counts = aboutSchema ? [tables.length, ...tables.map((table) => table.columns.length)].join(" ") : "";
  const figures = unsupportedFigures(answer, { ...evidence, texts: [...evidence.texts, counts] }).join(", ");
  if (figures) {
    return {
      toModel: `No result of this turn holds ${figures}. Get the figure with run_query, or answer again without it. Earlier turns may be out of date.`,
      toUser: `No query result supports ${figures} in this answer.`,
    };
  }
  if (looked || aboutSchema || declines(answer)) return undefined;
  const names = new Set(tables.flatMap((table) => [table, ...table.columns]).flatMap(({ name }) => termsOf(name)));
  const aboutData = termsOf(`${question} ${answer}`).some((term) => names.has(term));
  if (!aboutData || answer.trim().split(/\s+/).length < 2) return undefined;
  return {
    toModel: `You answered without running a query. Check with run_query, or begin your answer with "${CANNOT_ANSWER}".`,
    toUser: "The model ran no query, so nothing in the database supports this answer.",
  };
}
