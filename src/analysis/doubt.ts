import type { Splice } from "../sql/text.js";

/** A change to a statement's text. */
export interface Rewrite {
  splices: Splice[];
  why: string;
  /** The schema would also allow another reading. */
  guessed?: boolean;
}

/** A reason to think that a statement which the server accepts gives a wrong answer. */
export interface Doubt {
  /** How much it counts against the statement, as a natural logarithm of odds. */
  weight: number;
  /** What is wrong and what would be right, in words that both the model and the user may read. */
  text: string;
  /** It rests on the schema and the data, and not on the words of a question. */
  isFact?: boolean;
  /** Rewrites that may cure it. One runs only if the model takes it. */
  suggestions?: (Rewrite | undefined)[];
  /** The SQL at fault. Another draft that begins with it is not worth writing. */
  culprit?: string;
  /** The mark of deleted rows. A question that asks for such rows shows that they were meant. */
  meantBy?: string;
}

/** Almost surely wrong; likely wrong; and enough only to choose between two queries. */
export const [GRAVE, LIKELY, SLIGHT] = [3, 2, 1];

/** A doubt with the one rewrite that would cure it, if there are splices. */
export function doubt(weight: number, text: string, splices: Splice[] = []): Doubt {
  return { weight, text, suggestions: splices.length > 0 ? [{ splices, why: text }] : [] };
}
