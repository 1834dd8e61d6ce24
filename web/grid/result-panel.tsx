import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Cell, Rows } from "../../src/gateway/rows.js";
import type { Drawing } from "../../src/render/figures.js";
import { Button, IconButton } from "../ui/button.js";
import { SearchField } from "../ui/field.js";
import { counted } from "../ui/format.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { Failure } from "../ui/states.js";
import { ChartView } from "./chart-view.js";
import { CutShort } from "./cut-short.js";
import { Grid } from "./grid.js";
import { type Bounds, HEADER, type Position } from "./selection.js";
import { nextSort, readable, type Sort } from "./shown-rows.js";
import { SingleRow } from "./single-row.js";
import { useCopy } from "./use-copy.js";
import { type DownloadRoute, useDownload } from "./use-download.js";
import { useDrawing } from "./use-drawing.js";
import { useSeen } from "./use-seen.js";
import { useWidth } from "./use-width.js";
import { ValueDialog } from "./whole-value.js";

/** Fewer rows are all in sight. */
const FIND_FROM = 11;
const CHART_PADDING = 32;
const CHART_NAMES = { any: "Chart", bar: "Bars", line: "Line", area: "Area", pie: "Pie", scatter: "Scatter" };

/** What the reader has chosen, which the full screen shares. */
export interface Choices {
  find: string;
  sort?: Sort;
  /** Undefined leaves it to the question and the result's shape. */
  chart?: Drawing["kind"] | "none";
}

interface PanelProps {
  result: Rows;
  rows: Cell[][];
  name: string | undefined;
  question: string | undefined;
  chart: boolean;
  route: DownloadRoute | undefined;
  choices: Choices;
  onChoose: (changes: Partial<Choices>) => void;
  onLoadMore: (() => Promise<void>) | undefined;
  /** The last buttons of the toolbar. */
  children: ComponentChildren;
}

export function ResultPanel(props: PanelProps): VNode {
  const { result, rows, name, question, chart, route, choices, onChoose, children } = props;
  const { columns, kinds, cells, truncated } = result;
  const { find, sort } = choices;
  const ref = useRef<HTMLDivElement>(null);
  const [opened, setOpened] = useState<Position>();
  const [selected, setSelected] = useState<Bounds>();
  const { copy, copied } = useCopy(result, rows);
  const download = useDownload(route, name);
  const kind = choices.chart === "none" ? undefined : choices.chart;
  const drawing = useDrawing(result, useSeen(ref) && chart, { question, kind, width: useWidth(ref) - CHART_PADDING });
  const drawn = choices.chart === "none" ? undefined : drawing.data;

  const hasRows = cells.length > 0 && columns.length > 0;
  const isValue = cells.length === 1 && columns.length === 1;
  const all = { top: isValue ? 0 : HEADER, bottom: rows.length - 1, left: 0, right: columns.length - 1 };
  const isRange = selected && (selected.top < selected.bottom || selected.left < selected.right);
  const formats: MenuItem[] = [
    { label: "CSV", icon: "file", onSelect: () => download.run("csv") },
    { label: "Excel", icon: "table", onSelect: () => download.run("xlsx") },
  ];

  return (
    <div ref={ref} class="result">
      <div class="result-bar">
        <p class="result-count" role="status">
          {copied ?? countOf(result, rows, find)}
        </p>
        {cells.length >= FIND_FROM && (
          <SearchField label="Find in rows" value={find} onValue={(find) => onChoose({ find })} />
        )}
        <div class="result-tools">
          <ChartMenu offered={drawing.data?.kinds} shown={drawn?.kind} onChoose={(chart) => onChoose({ chart })} />
          {hasRows && (
            <IconButton
              icon={copied ? "check" : "copy"}
              label={isRange ? "Copy selection" : isValue ? "Copy result" : "Copy rows"}
              size="small"
              onClick={() => copy(isRange ? selected : all)}
            />
          )}
          {hasRows && route && (
            <Menu
              label="Download"
              text="Download"
              class="result-download"
              icon="download"
              size="small"
              busy={download.busy}
              items={formats}
            />
          )}
          {children}
        </div>
      </div>
      {download.error && <Failure title="The download failed" error={download.error} />}
      {download.warnings.length > 0 && (
        <p class="result-note" role="status">
          {download.warnings.join(" ")}
        </p>
      )}
      {drawing.error && kind && <Failure title="The chart failed" error={drawing.error} onRetry={drawing.reload} />}
      {drawn?.problem && <p class="result-note">{drawn.problem}</p>}
      {drawn?.kind && <ChartView figures={drawn.figures} />}
      {cells.length === 1 && !truncated && hasRows ? (
        <SingleRow result={result} onOpen={(column) => setOpened({ row: 0, column })} />
      ) : (
        columns.length > 0 && (
          <Grid
            {...{ result, rows, sort, find }}
            label={name ?? "Result"}
            onSort={(column) => onChoose({ sort: nextSort(sort, column) })}
            onOpen={setOpened}
            onCopy={copy}
            onSelect={setSelected}
          />
        )
      )}
      {rows.length === 0 && (
        <div class="result-empty">
          {find ? "No row holds that text." : "The query ran, and no rows matched."}
          {find && (
            <Button size="small" onClick={() => onChoose({ find: "" })}>
              Show all rows
            </Button>
          )}
        </div>
      )}
      {truncated && (
        <CutShort
          count={cells.length}
          isSorted={sort !== undefined}
          isFiltered={find !== ""}
          downloads={route ? formats : []}
          downloading={download.busy}
          onLoadMore={props.onLoadMore}
        />
      )}
      {opened && (
        <ValueDialog
          name={columns[opened.column] ?? ""}
          kind={kinds[opened.column]}
          cell={readable(rows[opened.row]?.[opened.column], kinds[opened.column])}
          onClose={() => setOpened(undefined)}
        />
      )}
    </div>
  );
}

function countOf({ cells, truncated }: Rows, shown: Cell[][], find: string): string {
  const count = counted(cells.length, "row");
  if (find) return `${shown.length.toLocaleString("en")} of ${count}`;
  return truncated ? `First ${count}` : count;
}

interface ChartMenuProps {
  offered: Drawing["kinds"] | undefined;
  shown: Drawing["kind"];
  onChoose: (chart: Choices["chart"]) => void;
}

function ChartMenu({ offered = [], shown, onChoose }: ChartMenuProps): VNode | null {
  if (offered.length === 0) return null;
  const items = [
    ...offered.map((kind) => ({ label: CHART_NAMES[kind], checked: kind === shown, onSelect: () => onChoose(kind) })),
    { label: "Table only", checked: !shown, divided: true, onSelect: () => onChoose("none") },
  ];
  return <Menu label="Chart" text="Chart" icon="chart" size="small" items={items} />;
}
