export function amount(count: number, noun?: string): string {
  const figure = Math.round(count).toLocaleString("en");
  return noun ? `${figure} ${noun}${figure === "1" ? "" : "s"}` : figure;
}

/** In the units of `pg_size_pretty`. */
export function size(bytes: number): string {
  const units = ["bytes", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(1, bytes / 10)) / 10), units.length - 1);
  return `${amount(bytes / 1024 ** power)} ${units[power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? amount(seconds / 3600, "hour") : amount(seconds / 86_400, "day");
}

/** A statement's time, which may be a small part of a millisecond. */
export function milliseconds(ms: number): string {
  return ms < 10 ? `${Number(ms.toPrecision(2))} ms` : duration(ms / 1000);
}

/** Rounded down, so that 100% means all. */
export function percent(share: number): string {
  return `${Math.floor(share * 100)}%`;
}

/** "a, b, c and 4 more" */
export function someOf(names: string[], most = 3): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${amount(names.length - most)} more` : "");
}
