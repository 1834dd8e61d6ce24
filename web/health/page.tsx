import "./health.css";
import type { VNode } from "preact";
import { groupBy } from "../../src/group-by.js";
import type { Health } from "../../src/server/routes/health.js";
import { get } from "../api/client.js";
import { Button } from "../ui/button.js";
import { Notice } from "../ui/notice.js";
import { Page } from "../ui/page.js";
import { Loaded } from "../ui/states.js";
import { RelativeTime } from "../ui/time.js";
import { useLoad } from "../ui/use-load.js";
import { FindingGroup } from "./finding-group.js";
import { titleOf } from "./titles.js";

export function HealthPage(): VNode {
  const report = useLoad(async (signal) => ({
    ...(await get<Health>("/api/health", signal)),
    at: new Date().toISOString(),
  }));
  const refresh = (
    <Button icon="refresh" busy={report.loading} onClick={report.reload}>
      Check again
    </Button>
  );
  return (
    <Page
      title="Health"
      description="What may be wrong with the database, and how to fix it. This page changes nothing."
      actions={refresh}
    >
      <Loaded of={report} label="Examining the database">
        {(health) => <Report {...health} />}
      </Loaded>
    </Page>
  );
}

function Report({ summary, findings, skipped, at }: Health & { at: string }): VNode {
  const groups = [...groupBy(findings, ({ severity, check }) => `${severity} ${check}`)];
  const isGrave = findings.some(({ severity }) => severity !== "info");
  return (
    <div class="stack health">
      <div role="status">
        <Notice tone={isGrave ? "warning" : summary === "All is well." ? "success" : "info"} title={summary}>
          Checked <RelativeTime at={at} />.
          {findings.length > 0 && " The fixes are for whoever looks after the database to run in psql."}
        </Notice>
      </div>
      {groups.map(([key, group]) => (
        <FindingGroup key={key} findings={group} />
      ))}
      {skipped.length > 0 && <NotChecked skipped={skipped} />}
    </div>
  );
}

function NotChecked({ skipped }: Pick<Health, "skipped">): VNode {
  return (
    <section class="card stack">
      <h2>Not checked</h2>
      <dl class="stack">
        {[...groupBy(skipped, ({ reason }) => reason)].map(([reason, same]) => (
          <div key={reason}>
            <dt>{same.map(({ check }) => titleOf(check)).join(", ")}</dt>
            <dd class="muted health-text">{reason}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
