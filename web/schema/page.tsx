import "./schema.css";
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Schema } from "../../src/server/routes/schema.js";
import { get } from "../api/client.js";
import { useAddress } from "../router.js";
import { Button, LinkButton } from "../ui/button.js";
import { Notice } from "../ui/notice.js";
import { Page } from "../ui/page.js";
import { Empty, Loaded } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { useLoad } from "../ui/use-load.js";
import { Catalogue, wordsOf } from "./catalogue.js";
import { TableList } from "./table-list.js";
import { TableView } from "./table-view.js";

/** /schema?schema=public&table=orders. The names are in the query, since a path cannot hold one such as "..". */
export function SchemaPage(): VNode {
  const isFresh = useRef(false);
  const load = useLoad(async (signal) => {
    const schema = await get<Schema>(`/api/schema?refresh=${isFresh.current}`, signal);
    if (isFresh.current) toast("The schema is up to date");
    return schema;
  });
  const refresh = (): void => {
    isFresh.current = true;
    load.reload();
  };
  const actions = (
    <Button icon="refresh" busy={load.loading && isFresh.current} onClick={refresh}>
      Refresh
    </Button>
  );
  return (
    <Page title="Schema" description="The tables that you can ask about, and what is in them." actions={actions}>
      <Loaded of={load} label="Reading the schema">
        {({ tables, warnings }) => (
          <>
            {warnings.length > 0 && (
              <Notice tone="warning" title="Part of the schema could not be read">
                {warnings.join(" ")}
              </Notice>
            )}
            {tables.length > 0 ? (
              <Browser tables={tables} />
            ) : (
              <Empty icon="database" title="There is no table that you can read">
                Ask whoever looks after the database to give you access, then choose Refresh.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Browser({ tables }: Pick<Schema, "tables">): VNode {
  const { query } = useAddress();
  const [search, setSearch] = useState("");
  const catalogue = useMemo(() => new Catalogue(tables), [tables]);
  const table = catalogue.find(query.get("schema"), query.get("table"));
  return (
    <div class={query.has("table") ? "schema schema-open" : "schema"}>
      <TableList catalogue={catalogue} selected={table} search={search} onSearch={setSearch} />
      {table ? (
        <TableView key={table.ref} table={table} catalogue={catalogue} words={wordsOf(search)} />
      ) : (
        <div class="schema-table">
          {query.has("table") ? (
            <Empty
              icon="table"
              title="There is no such table"
              action={<LinkButton href="/schema">All tables</LinkButton>}
            >
              It may have been renamed, or you may not have access to it.
            </Empty>
          ) : (
            <Empty icon="table" title="Choose a table">
              See its columns, how it links to others, and some of its rows.
            </Empty>
          )}
        </div>
      )}
    </div>
  );
}
