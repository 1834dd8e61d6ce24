import "./result.css";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { post } from "../api/client.js";
import { IconButton } from "../ui/button.js";
import { Modal } from "../ui/dialog.js";
import { type Choices, ResultPanel } from "./result-panel.js";
import { filterRows, sortRows } from "./shown-rows.js";
import type { DownloadRoute } from "./use-download.js";

/** The server sends a page no more. */
const MOST_ROWS = 10_000;

interface ResultViewProps {
  result: Rows;
  /** Names the grid and its downloads. By default the question does. */
  name?: string;
  /** It may ask for a kind of chart. */
  question?: string;
  /** The statement that a download runs again, in this chat. */
  sql?: string;
  session?: string;
  /** In place of `sql`. */
  download?: DownloadRoute;
  chart?: boolean;
  /** More buttons for its toolbar. */
  actions?: ComponentChildren;
}

/** A result, with all that can be done with it. Another result starts afresh. */
export function ResultView({ result, ...rest }: ResultViewProps): VNode {
  // A caller may wrap the same cells in a new object at each render.
  const [stable, key] = useMemo(() => [result, {}] as const, [result.cells]);
  return <OneResult key={key} result={stable} {...rest} />;
}

function OneResult(props: ResultViewProps): VNode {
  const { question, name = question, sql, session, download, chart = true, actions } = props;
  const [longer, setLonger] = useState<Rows>();
  const result = longer ?? props.result;
  const loadMore = async (): Promise<void> =>
    setLonger(await post("/api/sql", { sql, session, large: true, save: false }));
  const canLoadMore = sql !== undefined && !download && !longer && result.cells.length < MOST_ROWS;
  const [choices, setChoices] = useState<Choices>({ find: "" });
  const [expanded, setExpanded] = useState(false);
  const sorted = useMemo(() => sortRows(result, choices.sort), [result, choices.sort]);
  const rows = useMemo(() => filterRows(sorted, result.kinds, choices.find), [sorted, choices.find]);
  const shared = {
    ...{ result, rows, name, question, chart, choices },
    route: download ?? (sql === undefined ? undefined : { path: "/api/download", body: { sql, session } }),
    onLoadMore: canLoadMore ? loadMore : undefined,
    onChoose: (changes: Partial<Choices>): void => setChoices((last) => ({ ...last, ...changes })),
  };
  const close = (): void => setExpanded(false);
  return (
    <>
      <ResultPanel {...shared}>
        {actions}
        {(result.cells.length > 1 || result.columns.length > 8) && (
          <IconButton icon="expand" label="Full screen" size="small" onClick={() => setExpanded(true)} />
        )}
      </ResultPanel>
      {expanded && (
        <Modal class="result-screen" aria-label={name ?? "Result"} onClose={close}>
          <ResultPanel {...shared}>
            <IconButton icon="close" label="Close full screen" size="small" autofocus onClick={close} />
          </ResultPanel>
        </Modal>
      )}
    </>
  );
}
