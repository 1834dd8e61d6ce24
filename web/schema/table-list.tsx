import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { navigate } from "../router.js";
import { Button } from "../ui/button.js";
import { SearchField } from "../ui/field.js";
import { counted } from "../ui/format.js";
import { Icon } from "../ui/icon.js";
import { type Catalogue, matchingColumns, type Table, tablePage, wordsOf } from "./catalogue.js";

/** So many are drawn at a time. In a larger schema, people search. */
const PAGE = 100;

interface TableListProps {
  catalogue: Catalogue;
  selected: Table | undefined;
  search: string;
  onSearch: (search: string) => void;
}

export function TableList({ catalogue, selected, search, onSearch }: TableListProps): VNode {
  const [shown, setShown] = useState(PAGE);
  const words = wordsOf(search);
  const found = useMemo(() => catalogue.search(words), [catalogue, search]);
  const openFirst = ({ key, isComposing }: KeyboardEvent): void => {
    if (key === "Enter" && !isComposing && found[0]) navigate(tablePage(found[0].schema, found[0].name));
  };
  const change = (text: string): void => {
    onSearch(text);
    setShown(PAGE);
  };
  return (
    <nav class="schema-list stack" aria-label="Tables">
      <SearchField label="Search tables and columns" value={search} onValue={change} onKeyDown={openFirst} />
      <p class="small muted" role="status">
        {found.length > 0 ? counted(found.length, "table") : "No table or column matches. Try fewer words."}
      </p>
      <div class="schema-scroller">
        <ul>
          {found.slice(0, shown).map((table) => {
            const columns = matchingColumns(table, words).map(({ name }) => name);
            return (
              <li key={table.ref}>
                <a href={tablePage(table.schema, table.name)} aria-current={table === selected || undefined}>
                  <Icon name="table" />
                  <span class="schema-entry">
                    <span class="truncate">{titleOf(table)}</span>
                    {columns.length > 0 && <span class="small muted truncate">{columns.slice(0, 8).join(", ")}</span>}
                  </span>
                  {table.kind.endsWith("view") && <span class="small muted">view</span>}
                </a>
              </li>
            );
          })}
        </ul>
        {found.length > shown && (
          <Button size="small" variant="ghost" onClick={() => setShown(shown + PAGE)}>
            Show more
          </Button>
        )}
      </div>
    </nav>
  );
}

/** With its schema only where SQL needs that too, and without quotes. */
export function titleOf({ schema, name, ref }: Table): string {
  return ref === name || ref === `"${name.replaceAll('"', '""')}"` ? name : `${schema}.${name}`;
}
