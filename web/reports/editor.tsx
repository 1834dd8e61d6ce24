import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Report } from "../../src/server/routes/reports.js";
import { ApiError, hasCode, post, send } from "../api/client.js";
import { SqlEditor } from "../editor/sql-editor.js";
import { navigate } from "../router.js";
import { Button, LinkButton } from "../ui/button.js";
import { Page } from "../ui/page.js";
import { Failure } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { useAction } from "../ui/use-action.js";
import { NameFields, ParameterChoices } from "./draft-fields.js";
import { reportPage, reportRoute } from "./routes.js";
import { useDraft } from "./use-draft.js";

const BLANK = { name: "", description: "", sql: "", parameters: [] };

/** Writes a new report, changes `report`, or makes a copy of it. */
export function ReportEditor({ report, isCopy = false }: { report?: Report; isCopy?: boolean }): VNode {
  const draft = useDraft(report ? { ...report, name: isCopy ? `${report.name} (copy)` : report.name } : BLANK);
  const form = useRef<HTMLFormElement>(null);
  const replaced = isCopy ? undefined : report;
  const save = useAction(async () => {
    const body = await draft.body();
    const saved = await (replaced
      ? send<Report>("PUT", reportRoute(replaced.name), { ...body, savedAt: replaced.savedAt })
      : post<Report>("/api/reports", body));
    toast("Report saved");
    navigate(reportPage(saved.name), { replace: true });
  });
  const { problem } = draft;
  const position = problem instanceof ApiError ? (problem.details.position as number | undefined) : undefined;
  const back = report ? { href: reportPage(report.name), label: report.name } : { href: "/reports", label: "Reports" };
  const submit = (event: Event): void => {
    event.preventDefault();
    save.run();
  };
  const isToldAlready = hasCode(save.error, "report_exists") || save.error?.message === problem?.message;

  return (
    <Page title={replaced ? "Edit report" : "New report"} back={back}>
      <form ref={form} class="stack report-editor" onSubmit={submit}>
        <NameFields draft={draft} error={save.error} />
        <div class="field">
          <span class="report-label">SQL</span>
          <SqlEditor
            label="SQL"
            value={draft.sql}
            onChange={(sql) => draft.change({ sql })}
            onRun={() => form.current?.requestSubmit()}
            error={problem && { message: problem.message, position }}
            placeholder="SELECT * FROM orders WHERE status = :status"
          />
          <p class="small muted">
            Write <code>:name</code> for a value that is filled in when the report is run.
          </p>
          <p class="small field-error report-problem" role="status">
            {[problem?.message, problem instanceof ApiError && problem.details.hint].filter(Boolean).join("\n")}
          </p>
        </div>
        <ParameterChoices draft={draft} />
        {save.error && !isToldAlready && <Failure title="The report was not saved" error={save.error} />}
        <div class="cluster">
          <Button type="submit" variant="primary" busy={save.busy}>
            Save report
          </Button>
          <LinkButton href={back.href}>Cancel</LinkButton>
        </div>
      </form>
    </Page>
  );
}
