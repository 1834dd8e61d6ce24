import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { type Catalogue, type Column, type ForeignKey, type Table, tablePage } from "./catalogue.js";
import { titleOf } from "./table-list.js";

interface StructureProps {
  table: Table;
  catalogue: Catalogue;
}

const FIRST_LINKS = 20;

export function Columns({ table, catalogue, marked }: StructureProps & { marked: Set<Column> }): VNode {
  const { columns, primaryKey, uniqueKeys, foreignKeys } = table;
  const isUnique = (name: string): boolean => uniqueKeys.some((key) => key.length === 1 && key[0] === name);
  return (
    <>
      <table class="table schema-columns">
        <thead>
          <tr>
            <th scope="col">Column</th>
            <th scope="col">Type</th>
            <th scope="col">Details</th>
          </tr>
        </thead>
        <tbody>
          {columns.map((column) => (
            <tr key={column.name}>
              <th scope="row">{marked.has(column) ? <mark>{column.name}</mark> : column.name}</th>
              <td class="mono muted">{column.type}</td>
              <td>
                <div class="cluster">
                  {primaryKey.includes(column.name) ? (
                    <Badge tone="accent" icon="key">
                      {primaryKey.length > 1 ? "Part of the key" : "Primary key"}
                    </Badge>
                  ) : (
                    isUnique(column.name) && <Badge>Unique</Badge>
                  )}
                  {column.private && (
                    <Badge tone="warning" icon="lock">
                      Private
                    </Badge>
                  )}
                  {column.generated && <Badge>Generated</Badge>}
                  {foreignKeys
                    .filter((key) => key.columns.includes(column.name))
                    .map((key) => (
                      <span key={JSON.stringify(key)}>
                        {key.declared ? "Links to " : "Seems to link to "}
                        <TableLink catalogue={catalogue} schema={key.schema} name={key.table} />
                        <span class="muted">.{key.targets[key.columns.indexOf(column.name)]}</span>
                      </span>
                    ))}
                  {column.nullable && <span class="small muted">Can be NULL</span>}
                </div>
                {column.comment && <p class="schema-comment">{column.comment}</p>}
                {column.labels && <p class="small muted">One of: {column.labels.join(", ")}</p>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {columns.some((column) => column.private) && (
        <p class="small muted">
          The values of a private column are never sent to the AI model. You can still see them.
        </p>
      )}
    </>
  );
}

/** What no single column shows: keys of several columns, and the tables that point here. */
export function Links({ table, incoming }: { table: Table; incoming: { from: Table; key: ForeignKey }[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const together = table.uniqueKeys.filter((key) => key.length > 1);
  return (
    <>
      {together.length > 0 && (
        <div class="schema-links">
          <h3>Unique together</h3>
          <ul>
            {together.map((key) => (
              <li key={String(key)}>{key.join(" + ")}</li>
            ))}
          </ul>
        </div>
      )}
      {incoming.length > 0 && (
        <div class="schema-links">
          <h3>Linked from</h3>
          <ul>
            {incoming.slice(0, showsAll ? undefined : FIRST_LINKS).map(({ from, key }) => (
              <li key={from.ref + JSON.stringify(key)}>
                <a href={tablePage(from.schema, from.name)}>{titleOf(from)}</a>
                <span class="muted">
                  {" "}
                  by {key.columns.join(" + ")}
                  {!key.declared && ", going by its name"}
                </span>
              </li>
            ))}
          </ul>
          {incoming.length > FIRST_LINKS && (
            <Button size="small" variant="ghost" onClick={() => setShowsAll(!showsAll)}>
              {showsAll ? "Show fewer" : `Show all ${incoming.length.toLocaleString("en")}`}
            </Button>
          )}
        </div>
      )}
    </>
  );
}

function TableLink({ catalogue, schema, name }: { catalogue: Catalogue; schema: string; name: string }): VNode {
  const table = catalogue.find(schema, name);
  return table ? <a href={tablePage(schema, name)}>{titleOf(table)}</a> : <span>{name}</span>;
}
