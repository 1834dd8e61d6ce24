import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { quoteName } from "../../src/sql/quote.js";
import { post } from "../api/client.js";
import { ResultView } from "../grid/result-view.js";
import { Badge } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { counted } from "../ui/format.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/states.js";
import { Tabs } from "../ui/tabs.js";
import { useLoad } from "../ui/use-load.js";
import { type Catalogue, matchingColumns, type Table } from "./catalogue.js";
import { Columns, Links } from "./structure.js";
import { titleOf } from "./table-list.js";

const PREVIEW_ROWS = 100;

export function TableView({ table, catalogue, words }: { table: Table; catalogue: Catalogue; words: string[] }): VNode {
  const { kind, rows, columns, comment, rowSecurity } = table;
  const [tab, setTab] = useState("columns");
  const incoming = useMemo(() => catalogue.linksTo(table), [catalogue, table]);
  const heading = useRef<HTMLHeadingElement>(null);
  // The link that led here may be gone: it was in another table, or in the list that a phone now hides.
  useLayoutEffect(() => heading.current?.focus(), []);
  const tabs = [
    { id: "columns", label: "Columns" },
    { id: "rows", label: "Preview rows" },
  ];
  const facts = [
    kind,
    counted(columns.length, "column"),
    rows !== undefined && `about ${counted(Math.round(rows), "row")}`,
  ];

  return (
    <section class="schema-table stack" aria-label={titleOf(table)}>
      <a class="page-back small schema-back" href="/schema">
        <Icon name="arrow-left" size={14} />
        All tables
      </a>
      <div class="page-head">
        <div class="page-title">
          <h2 ref={heading} tabIndex={-1}>
            {titleOf(table)}
          </h2>
          <p class="small muted schema-facts">{facts.filter(Boolean).join(" · ")}</p>
        </div>
        <LinkButton href={`/?${new URLSearchParams({ q: `In ${titleOf(table)}, ` })}`} icon="chat">
          Ask about it
        </LinkButton>
      </div>
      {comment && <p class="schema-comment">{comment}</p>}
      {rowSecurity && (
        <p class="small muted">
          <Badge icon="user">Row security</Badge> You see only the rows that are meant for you.
        </p>
      )}
      <Tabs label="About this table" tabs={tabs} selected={tab} onSelect={setTab}>
        {tab === "rows" ? (
          <Preview table={table} />
        ) : (
          <div class="stack">
            <Columns table={table} catalogue={catalogue} marked={new Set(matchingColumns(table, words))} />
            <Links table={table} incoming={incoming} />
          </div>
        )}
      </Tabs>
    </section>
  );
}

function Preview({ table }: { table: Table }): VNode {
  // Not *, since a role may have been granted only some of the columns.
  const sql = `SELECT ${table.columns.map(({ name }) => quoteName(name)).join(", ")} FROM ${table.ref} LIMIT ${PREVIEW_ROWS}`;
  const load = useLoad((signal) => post<Rows>("/api/sql", { sql }, signal), [sql]);
  return (
    <Loaded of={load} label="Reading rows">
      {(rows) => (
        <div class="stack">
          {rows.cells.length === PREVIEW_ROWS && <p class="small muted">Up to {PREVIEW_ROWS} rows, in no set order.</p>}
          <ResultView result={rows} name={table.name} sql={sql} chart={false} />
        </div>
      )}
    </Loaded>
  );
}
