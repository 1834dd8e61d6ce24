import { type Dispatch, type StateUpdater, useLayoutEffect, useRef, useState } from "preact/hooks";
import { token } from "../api/token.js";
import { useMe } from "../me.js";
import { readStored, writeStored } from "../storage.js";

/**
 * `useState` for a form. What was typed outlives a reload or an ended login, and comes back once: to the same person,
 * in the same form at the same address. Leaving the form in any other way discards it. The value must suit JSON.
 */
export function useKept<T>(form: string, initial: T): [T, Dispatch<StateUpdater<T>>] {
  const key = `kept.${JSON.stringify([useMe().id, location.pathname, form])}`;
  const [value, setValue] = useState<T>(() => JSON.parse(readStored("sessionStorage", key) ?? "null") ?? initial);
  const latest = useRef(value);
  latest.current = value;
  useLayoutEffect(() => {
    writeStored("sessionStorage", key, undefined);
    const keep = (): void => writeStored("sessionStorage", key, JSON.stringify(latest.current));
    const unsubscribe = token.subscribe(keep);
    addEventListener("pagehide", keep);
    return () => {
      unsubscribe();
      removeEventListener("pagehide", keep);
    };
  }, []);
  return [value, setValue];
}
