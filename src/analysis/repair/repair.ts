import type { SqlExecutionError } from "../../errors.js";
import type { Snapshot } from "../../schema/snapshot.js";
import type { Statement } from "../../sql/parse.js";
import type { SqlText } from "../../sql/text.js";
import type { Rewrite } from "../doubt.js";
import { mendGrouping, mendOutputName } from "./grouping.js";
import { mendRepeatedTable } from "./joins.js";
import { mendAmbiguous, mendColumn, mendTable } from "./names.js";
import { Site } from "./site.js";
import { mendKeyAsName, mendLabel, mendTypes } from "./types.js";

export interface Repair {
  /** The mended statement. */
  sql: string;
  why: string;
  /** The schema would also allow another reading. */
  guessed: boolean;
}

const BY_SQLSTATE: Record<string, ((site: Site) => Rewrite | undefined)[]> = {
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

export function applied(text: SqlText, { splices, why, guessed = false }: Rewrite): Repair {
  return { sql: text.spliced(...splices), why, guessed };
}
