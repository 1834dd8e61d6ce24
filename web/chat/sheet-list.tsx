import { createPortal, type VNode } from "preact";
import { useState } from "preact/hooks";
import type { Sheet } from "../../src/server/routes/sessions.js";
import { Badge } from "../ui/badge.js";
import { Button, IconButton } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { counted } from "../ui/format.js";
import { Icon } from "../ui/icon.js";
import { Notes } from "../ui/notice.js";
import { Failure } from "../ui/states.js";
import type { Sheets } from "./use-sheets.js";

/** The sheets of a chat, each of which opens to show how it was read. */
export function SheetList({ attached, sheets }: { attached: Sheet[]; sheets: Sheets }): VNode {
  const { sending, failures, remove, clearFailures } = sheets;
  const [opened, setOpened] = useState<Sheet>();
  const dismiss = (
    <Button size="small" onClick={clearFailures}>
      Dismiss
    </Button>
  );
  return (
    <>
      {failures.length > 0 && (
        <div class="sheet-failure">
          <Failure error={failures.join("\n")} actions={dismiss} />
        </div>
      )}
      {attached.length + sending.length > 0 && (
        <ul class="sheets" aria-label="Attached sheets">
          {attached.map((sheet) => (
            <li key={sheet.file} class="sheet">
              <button type="button" class="sheet-name" aria-haspopup="dialog" onClick={() => setOpened(sheet)}>
                <Icon name="table" />
                <span class="truncate">{sheet.file}</span>
                <span class="muted">{counted(sheet.rows, "row")}</span>
                {sheet.notices.length > 0 && <Badge tone="warning">{counted(sheet.notices.length, "note")}</Badge>}
              </button>
              <IconButton icon="close" size="small" label={`Remove ${sheet.file}`} onClick={() => remove(sheet)} />
            </li>
          ))}
          {sending.map((file) => (
            <li class="sheet">
              <span class="sheet-name muted">
                <span class="spinner" />
                <span class="truncate">Reading {file}</span>
              </span>
            </li>
          ))}
        </ul>
      )}
      {opened && createPortal(<SheetDialog {...opened} onClose={() => setOpened(undefined)} />, document.body)}
    </>
  );
}

function SheetDialog({ file, table, rows, columns, notices, onClose }: Sheet & { onClose: () => void }): VNode {
  return (
    <Dialog title={file} onClose={onClose}>
      <p>
        In this chat it is the table <code>{table}</code>, with {counted(rows, "row")}. It is not added to your
        database.
      </p>
      <Notes tone="warning" notes={notices} />
      <table class="table">
        <thead>
          <tr>
            <th>Column</th>
            <th>Type</th>
          </tr>
        </thead>
        <tbody>
          {columns.map(({ name, type }) => (
            <tr key={name}>
              <td class="mono">{name}</td>
              <td class="muted">{type}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Dialog>
  );
}
