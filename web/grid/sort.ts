import type { Cell, Kind } from "../../src/gateway/rows.js";

type Compare<T> = (a: T, b: T) => number;

/**
 * The indexes of a column's cells in sorted order. Values compare as PostgreSQL would compare them, to the last digit.
 * NULLs come last in both directions, and equal values keep their order.
 */
export function sortedIndexes(cells: Cell[], kind: Kind, descending: boolean): number[] {
  const indexes = [...cells.keys()];
  const filled = indexes.filter((index) => cells[index] !== null);
  const compare = comparison(
    filled.map((index) => cells[index] as string),
    kind,
  );
  const places = [...filled.keys()].sort(descending ? (a, b) => compare(b, a) : compare);
  return [...places.map((place) => filled[place] as number), ...indexes.filter((index) => cells[index] === null)];
}

/** Intervals and money arrive as text, so they are known by their form. */
function comparison(texts: string[], kind: Kind): Compare<number> {
  const by = <T>(keyOf: (text: string) => T, compare: Compare<T>): Compare<number> => {
    const keys = texts.map(keyOf);
    return (a, b) => compare(keys[a] as T, keys[b] as T);
  };
  const allAre = (form: RegExp): boolean => texts.every((text) => form.test(text));
  if (kind === "number") return by(decimalOf, compareDecimals);
  if (kind === "time" && allAre(TIMESTAMP)) return by(instantOf, compareSeconds);
  if (allAre(INTERVAL)) return by(durationOf, compareSeconds);
  if (allAre(MONEY)) return by((text) => decimalOf(text.replace(/[^\d.-]/g, "")), compareDecimals);
  return by(String, new Intl.Collator().compare);
}

function order<T>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** ±0.digits × 10^exponent. */
interface Decimal {
  sign: number;
  exponent: number;
  digits: string;
}

const MONEY = /^-?[$£€¥]\d{1,3}(,\d{3})*(\.\d+)?$/;
/** PostgreSQL puts NaN above every other number. */
const BEYOND: Record<string, number> = { "-Infinity": -2, Infinity: 2, NaN: 3 };

function decimalOf(text: string): Decimal {
  const [, minus, whole, fraction = "", power = "0"] = /^(-?)(\d+)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (whole === undefined) return { sign: BEYOND[text] ?? 3, exponent: 0, digits: "" };
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { sign: 0, exponent: 0, digits: "" };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return { sign: minus ? -1 : 1, exponent: whole.length - first + Number(power), digits: all.slice(first, end) };
}

function compareDecimals(a: Decimal, b: Decimal): number {
  return a.sign - b.sign || a.sign * (a.exponent - b.exponent || order(a.digits, b.digits));
}

/** A double cannot hold both the seconds of a far date and its microseconds. */
type Seconds = [whole: number, fraction: number];

const TIMESTAMP = /^-?infinity$|^(\d{4,})-(\d\d)-(\d\d)(?: ([\d:]{8})(\.\d+)?(?:([+-])([\d:]+))?)?( BC)?$/;
const INTERVAL =
  /^(?=.)(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+:\d\d:\d\d)(\.\d+)?)?$/;
const DAY = 86_400;
const DAYS_IN_400_YEARS = 146_097;

function instantOf(text: string): Seconds {
  const [, digits, month, day, clock = "0", fraction = "0", sign, offset = "0", bc] = TIMESTAMP.exec(text) ?? [];
  if (!digits) return [text === "infinity" ? Infinity : -Infinity, 0];
  const year = bc ? 1 - Number(digits) : Number(digits);
  // PostgreSQL's years go far beyond Date's, but the calendar repeats every 400.
  const cycles = Math.floor(year / 400);
  const midnight = Date.UTC(2000 + year - cycles * 400, Number(month) - 1, Number(day)) / 1000;
  const east = sign === "-" ? -secondsOf(offset) : secondsOf(offset);
  return [cycles * DAYS_IN_400_YEARS * DAY + midnight + secondsOf(clock) - east, Number(fraction)];
}

/** As in PostgreSQL, a month counts as 30 days. */
function durationOf(text: string): Seconds {
  const [, years = 0, months = 0, days = 0, minus, clock = "0", fraction = 0] = INTERVAL.exec(text) ?? [];
  const whole = (Number(years) * 360 + Number(months) * 30 + Number(days)) * DAY;
  const micros = Math.round(Number(fraction) * 1e6);
  if (minus !== "-") return [whole + secondsOf(clock), micros];
  return micros > 0 ? [whole - secondsOf(clock) - 1, 1e6 - micros] : [whole - secondsOf(clock), 0];
}

function secondsOf(clock: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = clock.split(":").map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}

function compareSeconds(a: Seconds, b: Seconds): number {
  return order(a[0], b[0]) || a[1] - b[1];
}
