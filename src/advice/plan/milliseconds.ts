import { duration } from "../quantities.js";

/** A statement's time, which may be a small part of a millisecond. */
export function milliseconds(ms: number): string {
  return ms < 10 ? `${Number(ms.toPrecision(2))} ms` : duration(ms / 1000);
}
