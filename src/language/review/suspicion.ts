import type { Mend } from "../../analysis/repair/site.js";

/** A way in which a query does not seem to fit its question. */
export interface Suspicion {
  /** How much it counts against the query, as a natural logarithm of odds. */
  weight: number;
  /** For the user, should the query be used all the same. */
  text: string;
  /** Changes that may cure it. Each is kept only if the query then fits better. */
  mends?: (Mend | undefined)[];
  /** The SQL at fault. Another draft that begins with it is not worth writing. */
  culprit?: string;
}

/** Almost surely wrong; likely wrong; and enough only to choose between two queries. */
export const [GRAVE, LIKELY, SLIGHT] = [3, 2, 1];
