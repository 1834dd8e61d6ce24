import { useRef } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { requestedChart } from "../../src/language/chart-request.js";
import type { ChartRequest, Drawing } from "../../src/render/figures.js";
import { post } from "../api/client.js";
import { type Load, useLoad } from "../ui/use-load.js";

/** The rows go back to the server to be drawn, so only small results are sent. */
const MOST = { cells: 12_000, bytes: 512 * 1024 };
/** Widths are rounded down to this, so that dragging a window's edge does not ask for a chart at every pixel. */
const STEP = 12;

/** The server's drawing of a result. The last one stays while the next loads, so that the page does not jump. */
export function useDrawing(result: Rows, enabled: boolean, request: ChartRequest): Load<Drawing | undefined> {
  const { question, kind, width = 0 } = request;
  const rounded = enabled ? width - (width % STEP) : 0;
  const load = useLoad(
    async (signal) => (rounded > 0 ? draw(result, { question, kind, width: rounded }, signal) : undefined),
    [result, question, kind, rounded],
  );
  const last = useRef<Drawing | undefined>(undefined);
  last.current = load.data ?? last.current;
  return { ...load, data: last.current };
}

async function draw(rows: Rows, request: ChartRequest, signal: AbortSignal): Promise<Drawing> {
  const { columns, kinds, cells, truncated } = rows;
  const [none, count] = [{ figures: [], kinds: [] }, cells.length * columns.length];
  const isAsked = requestedChart(request.question ?? "") !== undefined;
  if (!isAsked && (truncated || count < 2 || !kinds.includes("number"))) return none;
  // The server needs no rows to say why a result that was cut short has no chart.
  const result = { columns, kinds, cells: truncated ? [] : cells, truncated };
  if (truncated || (count <= MOST.cells && new Blob([JSON.stringify(cells)]).size <= MOST.bytes)) {
    return post("/api/charts", { result, ...request }, signal);
  }
  return isAsked ? { ...none, problem: "There is no chart: the result is too large to draw." } : none;
}
