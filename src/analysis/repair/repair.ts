import type { SqlExecutionError } from "../../errors.js";
import type { Snapshot } from "../../schema/snapshot.js";
import { fold } from "../../schema/words.js";
import type { Statement } from "../../sql/parse.js";
import { quoteText } from "../../sql/quote.js";
import { SqlText } from "../../sql/text.js";
import { type Absent, gapBetween } from "../checks/values.js";
import { mendGrouping, mendOutputName } from "./grouping.js";
import { mendRepeatedTable } from "./joins.js";
import { mendAmbiguous, mendColumn, mendTable } from "./names.js";
import { type Mend, Site } from "./site.js";
import { mendKeyAsName, mendLabel, mendTypes } from "./types.js";

export interface Repair {
  /** The mended statement. */
  sql: string;
  why: string;
  /** The schema would also allow another reading. */
  guessed: boolean;
}

const BY_SQLSTATE: Record<string, ((site: Site) => Mend | undefined)[]> = {
  "42P01": [mendTable, mendColumn],
  "42703": [mendOutputName, mendColumn],
  "42702": [mendAmbiguous],
  "42712": [mendRepeatedTable],
  "42803": [mendGrouping],
  "42883": [mendTypes],
  "22P02": [mendLabel, mendKeyAsName],
};

/** Mends the one fault that an error points at, if the schema shows how. */
export function mendError(
  statement: Statement,
  error: SqlExecutionError,
  snapshot: Snapshot,
  topic?: string[],
): Repair | undefined {
  const menders = BY_SQLSTATE[error.sqlstate ?? ""];
  if (!menders) return undefined;
  const site = new Site(statement, error, snapshot, topic);
  for (const mender of menders) {
    const mend = mender(site);
    if (mend) return applied(site.text, mend);
  }
  return undefined;
}

/** Respells a literal that one stored value equals but for case or, as a guess, nearly equals. */
export function mendSpelling(statement: Statement, absent: Absent[]): Repair | undefined {
  for (const { literal, value, nearest, operator } of absent.filter((filter) => filter.operator !== "ILIKE")) {
    const text = new SqlText(statement.text);
    if (operator === "LIKE") {
      const like = text.tokens.findLast((token) => token.start < (literal.location ?? 0));
      const found = nearest.some((stored) => fold(stored).includes(fold(value).replace(/^%|%$/g, "")));
      if (!like || !found || !/^like$/i.test(like.text)) continue;
      return applied(text, {
        splices: [{ ...like, text: "ILIKE" }],
        why: `${quoteText(value)} matches only in another case.`,
        guessed: true,
      });
    }
    const same = nearest.filter((stored) => stored.toLowerCase() === value.toLowerCase());
    const close = nearest.filter((stored) => gapBetween(value, stored) <= 0.34);
    const [stored, ...others] = same.length > 0 ? same : close;
    if (stored === undefined || others.length > 0) continue;
    return applied(text, {
      splices: [{ ...text.span(literal.location), text: quoteText(stored) }],
      why: `No row has ${quoteText(value)}; the stored value is ${quoteText(stored)}.`,
      guessed: same.length === 0,
    });
  }
  return undefined;
}

export function applied(text: SqlText, { splices, why, guessed = false }: Mend): Repair {
  return { sql: text.spliced(...splices), why, guessed };
}
