import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Report } from "../../src/server/routes/reports.js";
import { send } from "../api/client.js";
import { navigate } from "../router.js";
import { LinkButton } from "../ui/button.js";
import { copyText } from "../ui/copy.js";
import { ConfirmDialog } from "../ui/dialog.js";
import { Disclosure } from "../ui/disclosure.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { Page } from "../ui/page.js";
import { SqlBlock } from "../ui/sql-block.js";
import { RelativeTime } from "../ui/time.js";
import { toast } from "../ui/toast.js";
import { reportPage, reportRoute } from "./routes.js";
import { ReportRun } from "./run.js";

export const BACK = { href: "/reports", label: "Reports" };

export function ReportView({ report }: { report: Report }): VNode {
  const { name, description, sql, savedBy, savedAt, mayChange, valuesHidden } = report;
  const [isDeleting, setDeleting] = useState(false);
  const remove = async (): Promise<void> => {
    await send("DELETE", reportRoute(name));
    toast("Report deleted");
    navigate("/reports", { replace: true });
  };
  const copyLink = async (): Promise<unknown> => (await copyText(location.href)) && toast("Link copied");
  const items: (MenuItem | false)[] = [
    { label: "Copy link", icon: "link", onSelect: copyLink },
    !valuesHidden && { label: "Save a copy", icon: "copy", onSelect: () => navigate(`${reportPage(name)}/copy`) },
    mayChange && { label: "Delete", icon: "trash", danger: true, onSelect: () => setDeleting(true) },
  ];
  const actions = (
    <>
      {mayChange && !valuesHidden && (
        <LinkButton href={`${reportPage(name)}/edit`} icon="edit">
          Edit
        </LinkButton>
      )}
      <Menu label="More for this report" variant="secondary" items={items.filter((item) => item !== false)} />
    </>
  );
  const about = (
    <>
      {description && <p class="report-description">{description}</p>}
      <p class="small">
        Saved by {savedBy}, <RelativeTime at={savedAt} />
      </p>
    </>
  );

  return (
    <Page title={name} description={about} actions={actions} back={BACK}>
      <ReportRun report={report} />
      <Disclosure label="SQL">
        {valuesHidden && (
          <p class="small muted">Its values are shown as ?, since they may be from rows that you cannot read.</p>
        )}
        <SqlBlock sql={sql} />
      </Disclosure>
      {isDeleting && (
        <ConfirmDialog
          title="Delete this report?"
          confirm="Delete"
          danger
          onConfirm={remove}
          onClose={() => setDeleting(false)}
        >
          <p>
            <strong>{name}</strong> will be gone for everyone on your team. No data in the database is changed.
          </p>
        </ConfirmDialog>
      )}
    </Page>
  );
}
