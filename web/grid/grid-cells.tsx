import type { VNode } from "preact";
import type { Cell, Kind } from "../../src/gateway/rows.js";
import { Icon } from "../ui/icon.js";
import { CellText, marked } from "./cell-text.js";
import { followDrag } from "./drag.js";
import { startOf } from "./marks.js";
import { LONGEST_CELL } from "./widths.js";

/** A guess that errs towards offering to open a value. */
const CHARACTER = 7;

export interface CellPlace {
  /** Only the active cell has one. */
  id: string | undefined;
  column: number;
  kind: Kind | undefined;
  left: number;
  width: number;
  selected: boolean;
}

function attributesOf({ id, column, kind, left, width, selected }: CellPlace, more = ""): object {
  return {
    id,
    class: `grid-cell${kind === "number" ? " grid-number" : ""}${id ? " grid-active" : ""}${more}`,
    "aria-colindex": column + 1,
    "aria-selected": selected,
    style: { left: `${left}px`, width: `${width}px` },
  };
}

interface HeaderProps extends CellPlace {
  name: string;
  sorted: "ascending" | "descending" | undefined;
  onSort: () => void;
  /** With no width, it fits the column to its values. */
  onResize: (width?: number) => void;
}

export function HeaderCell({ name, sorted, onSort, onResize, ...place }: HeaderProps): VNode {
  const startResize = (down: PointerEvent): void => {
    down.stopPropagation();
    followDrag(({ clientX }) => onResize(place.width + clientX - down.clientX));
  };
  return (
    <th scope="col" aria-sort={sorted} {...attributesOf(place)}>
      <button type="button" tabIndex={-1} title={name} onClick={onSort}>
        <span class="grid-name">{marked(name)}</span>
        {sorted && <Icon name={sorted === "ascending" ? "arrow-up" : "arrow-down"} size={13} />}
      </button>
      <span class="grid-resize" aria-hidden="true" onPointerDown={startResize} onDblClick={() => onResize()} />
    </th>
  );
}

interface DataProps extends CellPlace {
  cell: Cell;
  /** It holds the text that is being looked for. */
  found: boolean;
  /** Whether its column is too narrow for some of its values. */
  squeezed: boolean;
}

export function DataCell({ cell, found, squeezed, ...place }: DataProps): VNode {
  const hasMore = cell && (place.kind === "json" || (squeezed && cell.length * CHARACTER > place.width - 24));
  return (
    <td {...attributesOf(place, found ? " grid-found" : "")}>
      <CellText cell={cell && startOf(cell, LONGEST_CELL)} />
      {hasMore && (
        <span class="grid-open" aria-hidden="true" title="Show the whole value">
          <Icon name="expand" size={13} />
        </span>
      )}
    </td>
  );
}
