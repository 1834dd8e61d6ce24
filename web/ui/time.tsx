import type { VNode } from "preact";
import { Store, useStore } from "../store.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const RELATIVE = new Intl.RelativeTimeFormat("en");
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

const tick = new Store(0);
setInterval(() => tick.value++, MINUTE);

/** "5 minutes ago", kept current, with the exact time as its tooltip. Past a week it is the date. */
export function RelativeTime({ at }: { at: string }): VNode {
  useStore(tick);
  const time = Date.parse(at);
  if (Number.isNaN(time)) return <span>{at}</span>;
  return (
    <time dateTime={at} title={EXACT.format(time)}>
      {relative(time)}
    </time>
  );
}

function relative(time: number): string {
  const ahead = time - Date.now();
  const distance = Math.abs(ahead);
  if (distance < MINUTE) return "just now";
  if (distance < HOUR) return RELATIVE.format(Math.trunc(ahead / MINUTE), "minute");
  if (distance < DAY) return RELATIVE.format(Math.trunc(ahead / HOUR), "hour");
  return distance < 7 * DAY ? RELATIVE.format(Math.trunc(ahead / DAY), "day") : DATE.format(time);
}
