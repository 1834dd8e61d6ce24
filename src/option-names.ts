import { distance } from "fastest-levenshtein";
import { UsageError } from "./errors.js";

/** Refuses a key that is a near miss of a real one, since `privat` for `private` would send data out. Others are ignored. */
export function checkOptionNames(given: object | null | undefined, names: string[]): void {
  for (const key of Object.keys(given ?? {})) {
    const meant = names.includes(key) ? undefined : names.find((name) => isNearMiss(normalized(key), normalized(name)));
    if (meant) throw new UsageError("invalid_option", `There is no option "${key}". Did you mean "${meant}"?`);
  }
}

function normalized(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

function isNearMiss(key: string, name: string): boolean {
  const edits = distance(key, name);
  // `app` is no slip for `api`.
  if (name.length < 4) return edits === 0;
  if (edits !== 2) return edits < 2;
  const swapped = [...key].sort().join("") === [...name].sort().join("");
  // `privacy` is meant for `private`, while `version` and `sessionId` are a host's own, and no slips for `session`.
  return swapped || (name.length > 6 && key.startsWith(name.slice(0, 4)) && !key.startsWith(name));
}
