import type { Rows } from "../../src/gateway/rows.js";
import type { Progress } from "./progress.js";

/** What the person sent: a question, a statement of their own, or a change to propose, in words or in SQL. */
export interface Prompt {
  kind: "question" | "sql" | "change" | "change-sql";
  text: string;
}

/** A finished exchange. */
export interface Turn {
  kind: string;
  question: string;
  answer: string;
  queries: string[];
  results: Rows[];
  warnings: string[];
  proposalId?: string;
  /** How it was reached. */
  progress: Progress;
  /** For the person's own SQL, from sending it to having its rows. It is not stored. */
  tookMs?: number;
}

/** The exchange that is under way, or that ended with an error. */
export interface Pending extends Prompt {
  progress: Progress;
  stopping?: boolean;
  error?: Error;
}
