import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Kind } from "../../src/gateway/rows.js";
import type { Change } from "../../src/server/edit-replies.js";
import { readable } from "../grid/shown-rows.js";
import { Badge } from "../ui/badge.js";
import { counted } from "../ui/format.js";
import { Value, ValueDiff } from "./value-diff.js";

type Row = Change["rows"][number];

const LOOKS = {
  insert: { tone: "success", planned: "Add", done: "Added", place: "to" },
  update: { tone: "warning", planned: "Change", done: "Changed", place: "in" },
  delete: { tone: "danger", planned: "Delete", done: "Deleted", place: "from" },
} as const;
const FIRST_ROWS = { statement: 10, cascade: 5, trigger: 5 };
const MORE_ROWS = 100;
/** How many short columns that do not change stand beside the key, to help in recognising a row. */
const CONTEXT = { columns: 3, characters: 40 };

/** What an edit does to one table, in one way. */
export function ChangeTable({ change, isDone }: { change: Change; isDone: boolean }): VNode {
  const { table, operation, cause, count, rows, booleans } = change;
  const [most, setMost] = useState(FIRST_ROWS[cause]);
  const [isWide, setWide] = useState(false);
  const { tone, planned, done, place } = LOOKS[operation];
  const all = [...new Set(rows.flatMap(({ before, after }) => Object.keys({ ...before, ...after })))];
  const telling = tellingColumns(change, all);
  const columns = isWide ? [...telling, ...all.filter((column) => !telling.includes(column))] : telling;
  const changed = [...new Set(rows.flatMap(changedIn))];
  const idle = rows.filter((row) => operation === "update" && changedIn(row).length === 0).length;
  const [verb, what] = [isDone ? done : planned, `${counted(count, "row")} ${place}`];
  return (
    <div class={`diff diff-${operation}`}>
      <div class="diff-head">
        <Badge tone={tone}>{verb}</Badge>
        <span class="diff-what">
          {what} <strong>{table}</strong>
          {/* A column may be scrolled out of sight. */}
          {changed.length > 0 && <span class="muted">: {changed.join(", ")}</span>}
        </span>
        {telling.length < all.length && (
          <button type="button" class="button-text" aria-expanded={isWide} onClick={() => setWide(!isWide)}>
            {isWide ? "Fewer columns" : "All columns"}
          </button>
        )}
      </div>
      {rows.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: the keyboard must reach what scrolls.
        <div class="diff-scroll" tabIndex={0} role="group" aria-label={`${verb} ${what} ${table}`}>
          <table class="table">
            <thead>
              <tr>
                {columns.map((column) => (
                  <th key={column} scope="col">
                    {column}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.slice(0, most).map((row, at) => (
                <tr key={at}>
                  {columns.map((column) => (
                    <td key={column} data-column={column}>
                      <div class="diff-value">
                        {cellOf(row, column, booleans?.includes(column) ? "boolean" : "text")}
                      </div>
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      <div class="diff-foot small muted">
        {rows.length > most && (
          <button type="button" class="button-text" onClick={() => setMost(most + MORE_ROWS)}>
            Show {Math.min(MORE_ROWS, rows.length - most)} more
          </button>
        )}
        {idle > 0 && <span>{counted(idle, "row")} had these values already.</span>}
        {change.withheld && <span>These rows are withheld: you may not read them here.</span>}
        {!change.withheld && rows.length === 0 && <span>These rows could be counted, but not read.</span>}
        {rows.length > 0 && rows.length < count && (
          <span>Past the first {counted(rows.length, "row")}, the rest are only counted.</span>
        )}
      </div>
    </div>
  );
}

function cellOf({ before, after }: Row, column: string, kind: Kind): VNode {
  const [old, value] = [(before ?? after)?.[column], (after ?? before)?.[column]];
  if (old === undefined || value === undefined) return <span class="muted">unchanged</span>;
  const [from, to] = [readable(old, kind), readable(value, kind)];
  return old === value ? <Value cell={to} /> : <ValueDiff before={from} after={to} />;
}

function changedIn({ before, after }: Row): string[] {
  return before && after ? Object.keys(after).filter((column) => before[column] !== after[column]) : [];
}

/** Of an update: the key, what changes, and then a little context, so that a phone shows the change without scrolling. */
function tellingColumns({ operation, key, rows }: Change, all: string[]): string[] {
  if (operation !== "update") return all;
  const changed = new Set(rows.flatMap(changedIn));
  const others = all.filter((column) => !key.includes(column) && !changed.has(column));
  const isShort = (column: string): boolean =>
    rows.every(({ before }) => (before?.[column]?.length ?? 0) <= CONTEXT.characters);
  const hasWords = (column: string): number => Number(/\p{L}{2}/u.test(rows[0]?.before?.[column] ?? ""));
  const wordsFirst = (one: string, other: string): number => hasWords(other) - hasWords(one);
  // With no key, only the whole row says which it is.
  const context = key.length === 0 ? others : others.filter(isShort).toSorted(wordsFirst).slice(0, CONTEXT.columns);
  return [...new Set([...key.filter((column) => all.includes(column)), ...changed, ...context])];
}
