import "./grid.css";
import type { VirtualItem } from "@tanstack/virtual-core";
import type { VNode } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Cell, Rows } from "../../src/gateway/rows.js";
import { type CellPlace, DataCell, HeaderCell } from "./grid-cells.js";
import { type Bounds, boundsOf, HEADER, type Position } from "./selection.js";
import { finder, readable, type Sort } from "./shown-rows.js";
import { useAxis } from "./use-axis.js";
import { useSelection } from "./use-selection.js";
import { useWidth } from "./use-width.js";
import { fitWidths, NARROWEST, naturalWidths, WIDEST } from "./widths.js";

const KEYS =
  "Arrow keys move, and with Shift they select. Enter shows a whole value. On a column's name, Enter sorts, " +
  "and plus or minus changes its width.";

interface GridProps {
  label: string;
  result: Rows;
  /** The result's rows, sorted and filtered. */
  rows: Cell[][];
  sort: Sort | undefined;
  find: string;
  onSort: (column: number) => void;
  onOpen: (position: Position) => void;
  onCopy: (bounds: Bounds) => void;
  /** Undefined until a cell has been chosen. */
  onSelect: (bounds: Bounds | undefined) => void;
}

/** An ARIA grid. The table itself scrolls and holds the focus, so no cell takes the focus away as it leaves the DOM. */
export function Grid({ label, result, rows, sort, find, onSort, onOpen, onCopy, onSelect }: GridProps): VNode {
  const { columns, kinds, cells } = result;
  const [id, ref] = [useId(), useRef<HTMLTableElement>(null)];
  const rem = useMemo(() => Number.parseFloat(getComputedStyle(document.documentElement).fontSize), []);
  const height = Math.round(rem * (matchMedia("(pointer: coarse)").matches ? 2.5 : 2));
  const gutter = Math.round(rem * (1.25 + 0.5 * String(cells.length).length));

  const room = useWidth(ref) - gutter;
  const [resized, setResized] = useState<Record<number, number>>({});
  const natural = useMemo(() => naturalWidths(result), [result]);
  const fitted = useMemo(() => fitWidths(natural, result, room), [natural, room]);
  const widths = useMemo(() => fitted.map((width, column) => resized[column] ?? width), [fitted, resized]);
  const resize = (column: number, width = natural[column] ?? 0): void =>
    setResized((others) => ({ ...others, [column]: Math.round(Math.min(WIDEST, Math.max(NARROWEST, width))) }));

  const { selection, chosen, handlers } = useSelection(ref, {
    rows,
    last: { row: rows.length - 1, column: columns.length - 1 },
    rowHeight: height,
    positionAt: (x, y) => ({ row: down.indexAt(y), column: across.indexAt(x) }),
    onActivate: (position) => (position.row === HEADER ? onSort(position.column) : onOpen(position)),
    onWiden: (column, by) => resize(column, (widths[column] ?? 0) + by),
    onCopy,
  });
  const { head } = selection;
  const bounds = boundsOf(selection);
  useLayoutEffect(() => onSelect(chosen ? bounds : undefined), [chosen, ...Object.values(bounds)]);

  const down = useAxis(ref, {
    ...{ horizontal: false, count: rows.length, sizes: height, start: height },
    ...{ plainUpTo: columns.length > 10 ? 50 : 200, overscan: 4, kept: head.row },
  });
  const across = useAxis(ref, {
    ...{ horizontal: true, count: columns.length, sizes: widths, start: gutter },
    ...{ plainUpTo: 30, overscan: 1, kept: head.column },
  });
  useLayoutEffect(() => ref.current?.scrollTo({ top: 0 }), [rows]);

  const matches = useMemo(() => (find ? finder(find) : undefined), [find]);
  useLayoutEffect(() => {
    // Among 200 columns, the text that was found may be far out of sight.
    const column = rows[0]?.findIndex((cell, index) => matches?.(readable(cell, kinds[index]))) ?? -1;
    if (column >= 0) across.reveal(column);
  }, [matches]);

  const placeOf = (row: number, { index: column, start, size }: VirtualItem): CellPlace => ({
    id: row === head.row && column === head.column ? `${id}-${row}-${column}` : undefined,
    column,
    kind: kinds[column],
    left: start,
    width: size,
    selected: chosen && row >= bounds.top && row <= bounds.bottom && column >= bounds.left && column <= bounds.right,
  });

  const header = (item: VirtualItem): VNode => (
    <HeaderCell
      key={item.index}
      {...placeOf(HEADER, item)}
      name={columns[item.index] ?? ""}
      sorted={sort?.column === item.index ? (sort.descending ? "descending" : "ascending") : undefined}
      onSort={() => onSort(item.index)}
      onResize={(width) => resize(item.index, width)}
    />
  );
  const data = (row: number, item: VirtualItem): VNode => {
    const cell = readable(rows[row]?.[item.index], kinds[item.index]);
    const [found, squeezed] = [
      matches?.(cell) ?? false,
      item.size < (natural[item.index] ?? 0) || item.size === WIDEST,
    ];
    return <DataCell key={item.index} {...placeOf(row, item)} {...{ cell, found, squeezed }} />;
  };

  return (
    <>
      <table
        ref={ref}
        class="grid"
        // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA's grid pattern is built on a table.
        role="grid"
        tabIndex={0}
        aria-label={label}
        aria-describedby={`${id}-keys`}
        aria-readonly
        aria-multiselectable
        aria-rowcount={rows.length + 1}
        aria-colcount={columns.length}
        aria-activedescendant={`${id}-${head.row}-${head.column}`}
        style={{ "--row": `${height}px`, "--gutter": `${gutter}px`, "--width": `${across.size}px` }}
        {...handlers}
      >
        <thead>
          <tr aria-rowindex={1}>{across.items.map(header)}</tr>
        </thead>
        <tbody style={{ height: `${rows.length * height}px` }}>
          {down.items.map(({ index: row }) => (
            <tr key={row} aria-rowindex={row + 2} data-number={row + 1} style={{ top: `${row * height}px` }}>
              {across.items.map((item) => data(row, item))}
            </tr>
          ))}
        </tbody>
      </table>
      <span id={`${id}-keys`} hidden>
        {KEYS}
      </span>
    </>
  );
}
