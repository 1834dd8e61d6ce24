export type DateOrder = "day first" | "month first";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME =
  /(?:^|T|,? +)(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d{1,6})?)? ?([ap]m)? ?(Z|UTC|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?$/i;

const SPELLINGS = [
  /^(?<year>\d{4})(?<s>[-/.])(?<month>\d\d?)\k<s>(?<day>\d\d?)$/,
  /^(?<year>\d{4})年(?<month>\d\d?)月(?<day>\d\d?)日$/,
  /^(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d{4})$/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?<month>[a-z]{3,9})\.?,?[ -](?<year>\d{4})$/i,
  /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i,
];
const BY_ORDER: Record<DateOrder, RegExp> = {
  "day first": /^(?<day>\d\d?)(?<s>[-/])(?<month>\d\d?)\k<s>(?<year>\d{4})$/,
  "month first": /^(?<month>\d\d?)(?<s>[-/])(?<day>\d\d?)\k<s>(?<year>\d{4})$/,
};

/** A date, with or without a time, as ISO 8601 has it. `order` counts only where the spelling leaves it open. */
export function readDate(written: string, order: DateOrder): string | undefined {
  const clock = TIME.exec(written);
  const text = written.slice(0, clock?.index);
  const spelling = SPELLINGS.find((each) => each.test(text)) ?? BY_ORDER[order];
  const { year, month = "", day } = spelling.exec(text)?.groups ?? {};
  const number = Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  const date = `${year}-${String(number).padStart(2, "0")}-${day?.padStart(2, "0")}`;
  // JavaScript takes 30 February for a day in March.
  if (!Number(year) || new Date(date).getUTCDate() !== Number(day)) return undefined;
  const time = clock ? timeOf(clock) : undefined;
  return clock ? time && `${date} ${time}` : date;
}

/** A time of day, in a workbook. In text, 1:30 may as well be a duration or a score. */
export function isTimeOfDay(text: string): boolean {
  return /^\d\d:\d\d:[\d.]+$/.test(text);
}

export function hasZone(iso: string): boolean {
  return /:.*[+-]/.test(iso);
}

/** 1/2/25 and 3-Feb-68 do not say which century they mean. */
export function lacksCentury(written: string): boolean {
  return /^([0-3]?\d\/[0-3]?\d\/|[0-3]?\d[ -][a-z]{3}[ -]|[0-3]\d\.[01]\d\.)\d\d$/i.test(written.replace(TIME, ""));
}

function timeOf([, hours, minutes, seconds = ":00", half, zone = ""]: RegExpExecArray): string | undefined {
  if (Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  return `${String(hour).padStart(2, "0")}:${minutes}${seconds}${zone.replace(/Z|UTC/i, "+00")}`;
}
