import { describeStatement, type HeavyStatement, heaviestStatements } from "../../statements.js";
import type { Check } from "../examination.js";
import type { Fault } from "../finding.js";

const MOST = 5;

export const heavyStatements: Check = async ({ gateway, thresholds: { heavyMs } }, { unseen, unjudged }) => {
  const { statements, problem, absent } = await heaviestStatements(gateway, MOST);
  if (problem) (absent ? unjudged : unseen)(problem);
  // One run is often a load of data, and a quick statement matters only if there is a great deal of it.
  const isHeavy = ({ calls, totalMs, meanMs, share }: HeavyStatement): boolean =>
    share >= 0.05 && totalMs >= heavyMs * (calls === 1 ? 10 : meanMs < 5 ? 100 : 1);
  const faults: Fault[] = [];
  for (const statement of statements.filter(isHeavy)) {
    faults.push({
      severity: "info",
      object: `queryid ${statement.id}`,
      evidence: await describeStatement(gateway, statement),
      why: "The server spends much of its time on this, so here tuning pays most.",
      fix: "-- pgtalk tune says where its time goes, and whether an index would help.",
    });
  }
  return faults;
};
