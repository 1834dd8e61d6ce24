import { useMemo, useRef } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import type { ChartRequest, Drawing } from "../../src/render/figures.js";
import { post } from "../api/client.js";
import { type Load, useLoad } from "../ui/use-load.js";

/** The rows go back to the server to be drawn, so only small results are sent. */
const MOST = { cells: 12_000, bytes: 512 * 1024 };
/** Widths are rounded down to this, so that dragging a window's edge does not ask for a chart at every pixel. */
const STEP = 20;

/** The server's drawing of a result. The last one stays while the next loads, so that the page does not jump. */
export function useDrawing(
  result: Rows,
  enabled: boolean,
  { question, kind, width = 0 }: ChartRequest,
): Load<Drawing | undefined> {
  const isDrawable = useMemo(() => {
    const { columns, kinds, cells, truncated } = result;
    if (!kinds.includes("number") || cells.length * columns.length < 2) return false;
    if (truncated || cells.length * columns.length > MOST.cells) return false;
    return new Blob([JSON.stringify(result)]).size <= MOST.bytes;
  }, [result]);
  const rounded = enabled && isDrawable ? width - (width % STEP) : 0;
  const load = useLoad(
    async (signal) => {
      if (rounded <= 0) return undefined;
      const { columns, kinds, cells, truncated } = result;
      return post<Drawing>(
        "/api/charts",
        { result: { columns, kinds, cells, truncated }, question, kind, width: rounded },
        signal,
      );
    },
    [result, question, kind, rounded],
  );
  const last = useRef<Drawing | undefined>(undefined);
  last.current = load.data ?? last.current;
  return { ...load, data: last.current };
}
