import type { Rows } from "../gateway/rows.js";

/** A statement that ran, and what it returned. */
export interface Result extends Rows {
  sql: string;
}

/** Model calls and tokens. */
export interface Usage {
  calls: number;
  inputTokens: number;
  outputTokens: number;
}

/** One exchange of a conversation. It is plain JSON, and is stored as it is. */
export interface Turn {
  /** When it ended, in ISO 8601. */
  at: string;
  /** `sql` is a statement that the user typed, which then is the `question`. */
  kind: "question" | "edit" | "undo" | "sql";
  question: string;
  answer: string;
  /** In order; the last is the one that the answer rests on. */
  results: Result[];
  warnings: string[];
  usage: Usage;
  /** A digest of the privacy settings in force. Under any others, a model is shown only the question. */
  privacy?: string;
  /** A digest of the role and settings, if any were given. Under any others, a model is shown nothing of the turn. */
  tenant?: string;
  /** The `tables` option, if it was given. */
  tables?: string[];
  /** Of an edit that was proposed. */
  proposalId?: string;
}

/** The heading of a turn in an export. */
export function titleOf({ kind, question }: Pick<Turn, "kind" | "question">): string {
  return kind === "sql" ? "SQL" : kind === "undo" ? `Undo ${question}` : question;
}
