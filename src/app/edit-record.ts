import { countRow } from "../agent/plan.js";
import type { Admitted } from "../gateway/gateway.js";
import type { Result, Turn } from "../store/turn.js";
import { answerOf } from "./answer.js";
import type { EditAnswer, Outcome } from "./edit-review.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

/** An outcome, with the reads and the writes behind it. */
export type Edited = Outcome & { results: Result[] };

export async function recordEdit(
  session: Session,
  turn: Pick<Turn, "kind" | "question"> & Partial<Turn>,
  { answer, results, warnings, ...outcome }: Edited,
  given: Options,
): Promise<EditAnswer> {
  const { proposalId } = outcome;
  const recorded = await session.record(
    { ...turn, answer, results, warnings, ...(proposalId && { proposalId }) },
    given,
  );
  return { ...answerOf(recorded), ...outcome };
}

/** Each write with the count that it ended on. */
export function writeResults(statements: Admitted[], outcome: Outcome, affected: (number | null)[]): Result[] {
  return statements.map(({ text }, at) => ({ sql: text, ...countRow(outcome.applied ? (affected[at] ?? null) : 0) }));
}
