import type { QueryContext } from "../agent/context.js";
import { checkCost } from "../agent/cost.js";
import { isSqlError } from "../errors.js";
import { type Suggestion, suggestQuestions } from "../language/suggestions.js";
import { withoutCopies } from "../schema/copies.js";
import type { Table } from "../schema/snapshot.js";
import type { Session } from "./session.js";

const TRIES_A_SHAPE = 3;

/** A few questions for an empty chat. The server has planned a query for each, under this role and within the cost limit. */
export async function suggest(session: Session): Promise<Suggestion[]> {
  const context = await session.context();
  const { gateway } = context;
  const isAnswerable = async (sql: string): Promise<boolean> => {
    try {
      await checkCost(gateway, await gateway.admit(sql), context);
      return true;
    } catch (error) {
      if (isSqlError(error)) return false;
      throw error;
    }
  };

  const chosen: Suggestion[] = [];
  const used = new Set<Table>();
  for (const choices of choicesIn(context)) {
    const unusedFirst = choices.toSorted((a, b) => Number(used.has(a.table)) - Number(used.has(b.table)));
    for (const { table, ...suggestion } of unusedFirst.slice(0, TRIES_A_SHAPE)) {
      if (!(await isAnswerable(suggestion.sql))) continue;
      chosen.push(suggestion);
      used.add(table);
      break;
    }
  }
  return chosen;
}

/** The statement behind a suggested question. A small model may get the question wrong without it. */
export function suggestedExamples(context: QueryContext, asked: string): Suggestion[] {
  const same = choicesIn(context)
    .flat()
    .filter(({ question }) => question === asked);
  // Tables of one name in two schemas give one question.
  return same.length === 1 ? same : [];
}

function choicesIn({ snapshot, privacy }: QueryContext): ReturnType<typeof suggestQuestions> {
  return snapshot ? suggestQuestions(withoutCopies(snapshot, "").tables, privacy.isPrivate) : [];
}
