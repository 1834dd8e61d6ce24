import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { PlanButton } from "../plan/plan-button.js";
import { Button } from "../ui/button.js";
import { lazy } from "../ui/lazy.js";
import { SqlBlock } from "../ui/sql-block.js";

const ResultView = lazy(() => import("../grid/result-view.js").then((module) => module.ResultView));
const SaveReportDialog = lazy(
  () => import("../reports/save-dialog.js").then((module) => module.SaveReportDialog),
  null,
);

interface QueryViewProps {
  sql: string;
  result: Rows;
  /** Absent when the person typed the statement, which is then in sight already. */
  question?: string;
  session: string;
  tookMs?: number;
  onEdit: (sql: string) => void;
}

const reveal = (element: HTMLElement | null): void => element?.scrollIntoView({ block: "nearest" });

/** The rows of one statement, and what can be done with it. */
export function QueryView({ sql, result, question, session, tookMs, onEdit }: QueryViewProps): VNode {
  const [showsSql, setShowsSql] = useState(false);
  const [saving, setSaving] = useState(false);
  const look = { variant: "ghost", size: "small" } as const;
  return (
    <div class="query">
      <ResultView result={result} sql={sql} name={question} question={question} session={session} />
      <div class="query-actions">
        {question !== undefined && (
          <Button {...look} icon="code" aria-expanded={showsSql} onClick={() => setShowsSql(!showsSql)}>
            {showsSql ? "Hide SQL" : "Show SQL"}
          </Button>
        )}
        <Button {...look} icon="edit" onClick={() => onEdit(sql)}>
          Edit SQL
        </Button>
        <Button {...look} icon="report" onClick={() => setSaving(true)}>
          Save as report
        </Button>
        <PlanButton {...look} label="Query plan" sql={sql} session={session} />
        {tookMs !== undefined && (
          <span class="query-time small muted" title="From sending it to having the rows, the network included">
            {tookMs < 1000 ? `${Math.round(tookMs)} ms` : `${(tookMs / 1000).toFixed(1)} s`}
          </span>
        )}
      </div>
      {showsSql && (
        <div ref={reveal}>
          <SqlBlock sql={sql} />
        </div>
      )}
      {saving && <SaveReportDialog sql={sql} question={question} onClose={() => setSaving(false)} />}
    </div>
  );
}
