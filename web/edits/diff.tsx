import "./diff.css";
import type { VNode } from "preact";
import type { Change } from "../../src/server/edit-replies.js";
import { counted } from "../ui/format.js";
import { Notes } from "../ui/notice.js";
import { ChangeTable } from "./change-table.js";

const SIDE_EFFECTS = [
  {
    cause: "cascade",
    title: "Linked rows",
    why: "These belong to the rows above, so the database changes them too (a cascade).",
  },
  {
    cause: "trigger",
    title: "Automatic changes",
    why: "The database makes these by itself (a trigger or a function).",
  },
] as const;

/** All that an edit changes: its own rows first, and apart from them what follows from those. */
export function Diff({ changes, isDone = false }: { changes: Change[]; isDone?: boolean }): VNode {
  const tablesOf = (cause: Change["cause"]): VNode[] =>
    changes
      .filter((change) => change.cause === cause)
      .map((change) => (
        <ChangeTable
          key={`${change.table} ${change.operation} ${change.rows.length > 0}`}
          change={change}
          isDone={isDone}
        />
      ));
  return (
    <div class="stack">
      {tablesOf("statement")}
      {SIDE_EFFECTS.filter(({ cause }) => changes.some((change) => change.cause === cause)).map(
        ({ cause, title, why }) => (
          <div key={cause} class="stack diff-side">
            <p class="small">
              <strong>{title}.</strong> <span class="muted">{why}</span>
            </p>
            {tablesOf(cause)}
          </div>
        ),
      )}
    </div>
  );
}

const VERBS = { delete: "deletes", update: "changes", insert: "adds" } as const;

/** "deletes 6 rows and adds 1 row, in 3 tables". A deletion comes first, and is never called a change. */
export function effectOf(changes: Change[]): string {
  const tables = [...new Set(changes.map(({ table }) => table))];
  const effects = Object.entries(VERBS).flatMap(([kind, verb]) => {
    const rows = changes.reduce((sum, { operation, count }) => sum + (operation === kind ? count : 0), 0);
    return rows > 0 ? [`${verb} ${counted(rows, "row")}`] : [];
  });
  if (effects.length === 0) return "changes no rows";
  const place = tables.length === 1 ? tables[0] : counted(tables.length, "table");
  return `${new Intl.ListFormat("en-GB").format(effects)}${effects.length > 1 ? "," : ""} in ${place}`;
}

export function Warnings({ warnings, title = "Good to know" }: { warnings: string[]; title?: string }): VNode | null {
  return <Notes tone="warning" title={title} notes={warnings} />;
}
