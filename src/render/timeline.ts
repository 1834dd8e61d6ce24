import type { Cell } from "../gateway/rows.js";

/** A row's place in time. Steps count the series' own period, so neighbours differ by 1 and a gap by more. */
export interface Moment {
  label: string;
  step: number;
}

// The offset is left out on purpose: the clock time that the server printed is the one that periods begin at.
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(?:(:\d\d)(?:\.0+)?)?(?:Z|[+-]\d\d(?::?\d\d)*)?)?$/;
const DAY = 86_400;
const SECONDS_IN_PERIODS = [7 * DAY, DAY, 3600, 1800, 900, 600, 300, 60, 1];
const MONTHS_IN_PERIODS = [12, 3, 1];

const NUMBERED: [RegExp, (text: string) => number][] = [
  [/^\d{4}[-/](0?[1-9]|1[0-2])$/, (text) => Number(text.slice(0, 4)) * 12 + Number(text.slice(5))],
  [/^\d{4}[- ]?Q[1-4]$/, (text) => Number(text.slice(0, 4)) * 4 + Number(text.slice(-1))],
];

/** Reads dates, timestamps, or text like 2024-01 and 2024-Q1. Undefined unless every cell is of one such form. */
export function timeline(cells: Cell[]): Moment[] | undefined {
  const labels = cells.map((cell) => cell ?? "");
  const [, stepOf] = NUMBERED.find(([form]) => labels.every((label) => form.test(label))) ?? [];
  if (stepOf) return labels.map((label) => ({ label, step: stepOf(label) }));

  const seconds = labels.map((label) => {
    const [, day, time = "00:00", second = ":00"] = TIMESTAMP.exec(label) ?? [];
    return day ? Date.parse(`${day}T${time}${second}Z`) / 1000 : Number.NaN;
  });
  if (seconds.some(Number.isNaN)) return undefined;
  const midnights = seconds.every((second) => second % DAY === 0);
  const months = midnights ? (monthsOf(seconds) ?? monthsOf(seconds.map((second) => second + DAY))) : undefined;
  const steps = months ? inPeriods(months, MONTHS_IN_PERIODS) : inPeriods(seconds, SECONDS_IN_PERIODS);
  return labels.map((label, row) => ({ label: midnights ? label.slice(0, 10) : label, step: steps[row] ?? 0 }));
}

/** The month of each time, if all fall on the first of one. */
function monthsOf(seconds: number[]): number[] | undefined {
  const dates = seconds.map((second) => new Date(second * 1000));
  if (dates.some((date) => date.getUTCDate() !== 1)) return undefined;
  return dates.map((date) => date.getUTCFullYear() * 12 + date.getUTCMonth());
}

/** Counts in the longest period that all the distances are multiples of. */
function inPeriods(counts: number[], periods: number[]): number[] {
  const distances = counts.map((count) => count - (counts[0] ?? 0));
  const period = periods.find((size) => distances.every((distance) => distance % size === 0)) ?? 1;
  return distances.map((distance) => distance / period);
}
