import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Report, Reports } from "../../src/server/routes/reports.js";
import { get } from "../api/client.js";
import { Badge } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { SearchField } from "../ui/field.js";
import { counted } from "../ui/format.js";
import { LinkList, LinkRow } from "../ui/link-list.js";
import { Notice } from "../ui/notice.js";
import { Page } from "../ui/page.js";
import { Empty, Loaded } from "../ui/states.js";
import { RelativeTime } from "../ui/time.js";
import { useLoad } from "../ui/use-load.js";
import { reportPage } from "./routes.js";
import { labelOf } from "./values.js";

export function ReportList(): VNode {
  const load = useLoad((signal) => get<Reports>("/api/reports", signal));
  const write = (
    <LinkButton href="/reports?new" icon="plus">
      New report
    </LinkButton>
  );
  return (
    <Page title="Reports" description="Saved answers that anyone on your team can run again." actions={write}>
      <Loaded of={load} label="Loading reports">
        {({ reports, warnings }) => (
          <>
            {warnings.length > 0 && (
              <Notice tone="warning" title={`${counted(warnings.length, "report")} cannot be opened`}>
                {warnings.join(" ")}
              </Notice>
            )}
            {reports.length > 0 ? <Searchable reports={reports} /> : <NoReports />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NoReports(): VNode {
  const ask = (
    <LinkButton href="/" variant="primary">
      Ask a question
    </LinkButton>
  );
  return (
    <Empty icon="report" title="No reports yet" action={ask}>
      When an answer is worth keeping, choose “Save as report” under it.
    </Empty>
  );
}

function Searchable({ reports }: { reports: Report[] }): VNode {
  const [search, setSearch] = useState("");
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  const found = reports.filter(({ name, description, savedBy, sql }) => {
    const text = `${name} ${description} ${savedBy} ${sql}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  return (
    <>
      <SearchField label="Search reports" value={search} onValue={setSearch} />
      <p class="visually-hidden" role="status">
        {search && `${counted(found.length, "report")} found`}
      </p>
      {found.length === 0 ? (
        <Empty title="No report matches">Try fewer words.</Empty>
      ) : (
        <LinkList>
          {found.map(({ name, description, parameters, savedBy, savedAt }) => (
            <LinkRow key={name} href={reportPage(name)} title={name}>
              {description && <p class="small truncate">{description}</p>}
              <p class="cluster small muted">
                <span>
                  Saved by {savedBy}, <RelativeTime at={savedAt} />
                </span>
                {parameters.slice(0, 6).map((parameter) => (
                  <Badge key={parameter.name}>{labelOf(parameter.name)}</Badge>
                ))}
              </p>
            </LinkRow>
          ))}
        </LinkList>
      )}
    </>
  );
}
