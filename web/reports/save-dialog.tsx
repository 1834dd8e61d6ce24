import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Report } from "../../src/server/routes/reports.js";
import { hasCode, post, send } from "../api/client.js";
import { navigate } from "../router.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Disclosure } from "../ui/disclosure.js";
import { Notice } from "../ui/notice.js";
import { SqlBlock } from "../ui/sql-block.js";
import { Failure, Loading } from "../ui/states.js";
import { useAction } from "../ui/use-action.js";
import { LONGEST_NAME, NameFields, ParameterChoices } from "./draft-fields.js";
import { reportPage, reportRoute } from "./routes.js";
import { useDraft } from "./use-draft.js";

interface SaveReportProps {
  sql: string;
  /** Suggests the name. */
  question?: string;
  onClose: () => void;
}

export function SaveReportDialog({ sql, question = "", onClose }: SaveReportProps): VNode {
  const draft = useDraft({ name: nameFor(question, sql), description: "", sql, parameters: [] });
  const [saved, setSaved] = useState<Report>();
  const [triedName, setTriedName] = useState("");
  const save = useAction(async (replace: boolean) => {
    setTriedName(draft.name);
    const body = await draft.body();
    setSaved(await (replace ? send<Report>("PUT", reportRoute(body.name), body) : post<Report>("/api/reports", body)));
  });
  if (saved) return <Saved name={saved.name} onClose={onClose} />;

  const isTaken = hasCode(save.error, "report_exists");
  const failure = draft.problem ?? (isTaken ? undefined : save.error);
  const isStillTaken = isTaken && draft.name === triedName;
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      {isStillTaken && (
        <Button variant="danger" onClick={() => save.run(true)}>
          Replace it
        </Button>
      )}
      <Button type="submit" variant="primary" busy={save.busy}>
        Save report
      </Button>
    </>
  );
  return (
    <Dialog title="Save as report" onClose={onClose} onSubmit={() => save.run(false)} footer={footer}>
      <NameFields draft={draft} error={isStillTaken ? save.error : undefined} />
      <ParameterChoices draft={draft} />
      {draft.isChecking && draft.suggestions.length === 0 && <Loading label="Looking for values to change" />}
      {hasCode(failure, "unknown_table") ? (
        <Notice tone="danger" title="This cannot be a report">
          It reads a sheet that is attached to this chat, or a table that is gone. A report reads only the database.
        </Notice>
      ) : (
        failure && <Failure error={failure} />
      )}
      <Disclosure label="SQL">
        <SqlBlock sql={draft.finalSql} />
      </Disclosure>
    </Dialog>
  );
}

function Saved({ name, onClose }: { name: string; onClose: () => void }): VNode {
  const open = (): void => {
    onClose();
    navigate(reportPage(name));
  };
  const footer = (
    <>
      <Button onClick={onClose}>Done</Button>
      <Button variant="primary" autofocus onClick={open}>
        Open report
      </Button>
    </>
  );
  return (
    <Dialog title="Report saved" onClose={onClose} footer={footer}>
      <p>
        <strong>{name}</strong> is now under Reports. Whoever runs it sees only the rows that they may read.
      </p>
    </Dialog>
  );
}

/** A turn of typed SQL has its statement for a question, which is no name. */
function nameFor(question: string, sql: string): string {
  const name = question
    .trim()
    .replace(/\s+/g, " ")
    .replace(/[?.!]+$/, "");
  return question === sql || name.length > LONGEST_NAME ? "" : name.charAt(0).toUpperCase() + name.slice(1);
}
