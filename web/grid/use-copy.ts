import { useEffect, useState } from "preact/hooks";
import type { Cell, Rows } from "../../src/gateway/rows.js";
import { counted } from "../ui/format.js";
import { copyClipping } from "./clipboard.js";
import { clippingOf } from "./clipping.js";
import { type Bounds, HEADER } from "./selection.js";
import { readable } from "./shown-rows.js";

const SHOWN_MS = 2500;

/** Copies a range of the rows that are shown. `copied` says so for a moment. */
export function useCopy({ columns, kinds }: Rows, rows: Cell[][]): { copy: (bounds: Bounds) => void; copied?: string } {
  const [done, setDone] = useState<{ text: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setDone(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [done]);
  const copy = async ({ top, bottom, left, right }: Bounds): Promise<void> => {
    const within = <T>(items: T[]): T[] => items.slice(left, right + 1);
    const cells = rows
      .slice(Math.max(0, top), bottom + 1)
      .map((row) => within(row).map((cell, offset) => readable(cell, kinds[left + offset])));
    const header = top === HEADER ? within(columns) : undefined;
    if (!(await copyClipping(clippingOf(cells, within(kinds), header)))) return;
    const isWhole = header?.length === columns.length && cells.length > 0;
    const what = isWhole ? counted(cells.length, "row") : counted((bottom - top + 1) * (right - left + 1), "cell");
    setDone({ text: `Copied ${what}` });
  };
  return { copy, copied: done?.text };
}
