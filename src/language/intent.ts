import { isPartOf } from "../schema/naming.js";
import type { Snapshot } from "../schema/snapshot.js";

const CHANGE = /^(?:please )?(?:delete|truncate|insert|alter|refund|cancel|rename|update|drop) (\w+)[^?]*$/i;
const TABLES =
  /^((what|which) tables (are there|exist|do (i|we|you) have|(are in|does) (the|this|my) database( have)?)|(list|show)( me)?( all)?( the)? tables)\W*$/i;

/** "Cancel order 7" is an instruction, while "Cancel rate by account" is not. */
export function asksForAChange(question: string, { tables }: Snapshot): boolean {
  const object = CHANGE.exec(question)?.[1]?.toLowerCase();
  if (!object) return false;
  return /^(the|all|every|an?|from|into|table|\d+)$/.test(object) || tables.some(({ name }) => isPartOf(object, name));
}

export function asksForTables(question: string, { tables }: Snapshot): boolean {
  return TABLES.test(question) && !tables.some(({ name }) => isPartOf("table", name));
}
