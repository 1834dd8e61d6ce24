import "./reports.css";
import type { VNode } from "preact";
import type { Report } from "../../src/server/routes/reports.js";
import { get, hasCode } from "../api/client.js";
import type { PageProps } from "../pages.js";
import { useAddress } from "../router.js";
import { NotFound } from "../ui/not-found.js";
import { Page } from "../ui/page.js";
import { Failure, Loading } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { ReportEditor } from "./editor.js";
import { ReportList } from "./list.js";
import { BACK, ReportView } from "./report.js";
import { reportRoute } from "./routes.js";

/** /reports, /reports?new, /reports/NAME, and its /edit and /copy. */
export function ReportsPage({ rest: [name, action] }: PageProps): VNode {
  const { path, query } = useAddress();
  if (name !== undefined) return <OneReport key={path} name={name} action={action} />;
  return query.has("new") ? <ReportEditor /> : <ReportList />;
}

function OneReport({ name, action }: { name: string; action: string | undefined }): VNode {
  const { data: report, error, reload } = useLoad((signal) => get<Report>(reportRoute(name), signal));
  if (report && !report.valuesHidden && (action === "edit" || action === "copy")) {
    return <ReportEditor report={report} isCopy={action === "copy" || !report.mayChange} />;
  }
  if (report) return <ReportView report={report} />;
  return (
    <Page title={name} back={BACK}>
      {!error && <Loading label="Loading the report" />}
      {hasCode(error, "unknown_report") ? (
        <NotFound icon="report" title="There is no such report" next={{ href: "/reports", label: "All reports" }}>
          It may have been renamed or deleted.
        </NotFound>
      ) : (
        error && <Failure error={error} onRetry={reload} />
      )}
    </Page>
  );
}
