import { expect, test } from "vitest";
import { reportOf } from "../../src/eval/report.js";

const usage = { calls: 1, inputTokens: 10, outputTokens: 2 };
const some = (count: number, outcome: string, warnings: string[] = []): any[] =>
  Array(count).fill({ category: "all", outcome, warnings, usage, seconds: 1 });

test.each([
  [50, 50, [0.4038, 0.5962]],
  [0, 10, [0, 0.2775]],
  [10, 0, [0.7225, 1]],
])("%i right and %i wrong have Wilson's interval", (right, wrong, interval) => {
  expect(reportOf([...some(right, "right"), ...some(wrong, "wrong")], "m", false).interval).toEqual(interval);
});

test("counts the warnings on wrong answers and on right ones", () => {
  const verdicts = [
    some(4, "right"),
    some(1, "right", ["!"]),
    some(2, "wrong", ["!"]),
    some(1, "wrong"),
    some(2, "failed"),
  ];
  expect(reportOf(verdicts.flat(), "m", false)).toMatchObject({
    accuracy: 0.5,
    failedToRun: 2,
    warnings: { wrong: 3, wrongWarned: 2, rightWarned: 1 },
  });
});
