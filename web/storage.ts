/** `localStorage` is shared by all tabs; `sessionStorage` ends with its tab. */
type Area = "localStorage" | "sessionStorage";

// A browser may forbid storage, or have it full. The pages then work on, and forget at a reload.

export function readStored(area: Area, key: string): string | undefined {
  try {
    return window[area].getItem(`pgtalk.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

/** An empty value removes the key. */
export function writeStored(area: Area, key: string, value: string | undefined): void {
  try {
    if (value) window[area].setItem(`pgtalk.${key}`, value);
    else window[area].removeItem(`pgtalk.${key}`);
  } catch {
    // See above.
  }
}
