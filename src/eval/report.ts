import type { Usage } from "../store/turn.js";
import type { Verdict } from "./judge.js";

export interface Tally {
  total: number;
  correct: number;
  accuracy: number;
  /** Wilson's 95% interval. */
  interval: [number, number];
}

export interface Report extends Tally {
  model: string | undefined;
  baseline: boolean;
  /** Of those that are not right: no statement ran; it declined what can be answered; no gold query ran. */
  failedToRun: number;
  wronglyDeclined: number;
  goldFailed: number;
  /** How many wrong answers were given, and how many wrong and right ones carried a warning. */
  warnings: { wrong: number; wrongWarned: number; rightWarned: number };
  categories: Record<string, Tally>;
  usage: Usage;
  seconds: number;
  failures: Verdict[];
}

export function reportOf(verdicts: Verdict[], model: string | undefined, baseline: boolean): Report {
  const having = (outcome: Verdict["outcome"]): Verdict[] => verdicts.filter((verdict) => verdict.outcome === outcome);
  const warned = (some: Verdict[]): number => some.filter((verdict) => verdict.warnings.length > 0).length;
  const sum = (part: (verdict: Verdict) => number): number => verdicts.reduce((all, each) => all + part(each), 0);
  const names = [...new Set(verdicts.map((verdict) => verdict.category))].sort();
  return {
    model,
    baseline,
    ...tally(verdicts),
    failedToRun: having("failed").length,
    wronglyDeclined: having("declined").length,
    goldFailed: having("gold_failed").length,
    warnings: {
      wrong: having("wrong").length,
      wrongWarned: warned(having("wrong")),
      rightWarned: warned(having("right")),
    },
    categories: Object.fromEntries(
      names.map((name) => [name, tally(verdicts.filter((each) => each.category === name))]),
    ),
    usage: {
      calls: sum(({ usage }) => usage.calls),
      inputTokens: sum(({ usage }) => usage.inputTokens),
      outputTokens: sum(({ usage }) => usage.outputTokens),
    },
    seconds: Math.round(sum((verdict) => verdict.seconds) * 10) / 10,
    failures: verdicts.filter((verdict) => verdict.outcome !== "right"),
  };
}

function tally(verdicts: Verdict[]): Tally {
  const total = verdicts.length;
  const correct = verdicts.filter((verdict) => verdict.outcome === "right").length;
  const z = 1.96;
  const middle = (correct + z ** 2 / 2) / (total + z ** 2);
  const reach = (z * Math.sqrt((correct * (total - correct)) / total + z ** 2 / 4)) / (total + z ** 2);
  const rounded = (share: number): number => Math.round(Math.abs(share) * 1e4) / 1e4;
  return {
    total,
    correct,
    accuracy: rounded(correct / total),
    interval: [rounded(middle - reach), rounded(middle + reach)],
  };
}
