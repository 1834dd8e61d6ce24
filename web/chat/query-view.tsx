import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { Button } from "../ui/button.js";
import { lazy } from "../ui/lazy.js";
import { SqlBlock } from "../ui/sql-block.js";
import { PlanButton } from "./plan-button.js";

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
  onEdit: (sql: string) => void;
}

const reveal = (element: HTMLElement | null): void => element?.scrollIntoView({ block: "nearest" });

/** The rows of one statement, and what can be done with it. */
export function QueryView({ sql, result, question, session, onEdit }: QueryViewProps): VNode {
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
        <PlanButton {...look} sql={sql} session={session} />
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
