import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { followDrag } from "./drag.js";
import { afterKey, type Bounds, boundsOf, clamp, HEADER, only, type Position, type Selection } from "./selection.js";

const WIDER: Record<string, number> = { "+": 40, "=": 40, "-": -40 };

interface SelectionOptions {
  /** When these change, a selected range would no longer hold the cells that were chosen. */
  rows: unknown;
  last: Position;
  rowHeight: number;
  /** By distance from the corner of the scrolled content. */
  positionAt: (x: number, y: number) => Position;
  onActivate: (position: Position) => void;
  onWiden: (column: number, by: number) => void;
  onCopy: (bounds: Bounds) => void;
}

interface Selecting {
  selection: Selection;
  /** Whether the user made it. Until then it only says where the focus will start. */
  chosen: boolean;
  handlers: {
    onKeyDown: (event: KeyboardEvent) => void;
    onPointerDown: (event: PointerEvent) => void;
    onMouseDown: (event: MouseEvent) => void;
    onClick: (event: MouseEvent) => void;
  };
}

/** Selecting a grid's cells by keyboard, mouse and touch. */
export function useSelection(grid: RefObject<HTMLElement | null>, options: SelectionOptions): Selecting {
  const { rows, last, rowHeight, positionAt, onActivate, onWiden, onCopy } = options;
  const [made, setMade] = useState<{ selection: Selection; rows: unknown; reveal: boolean }>();
  const before = made?.selection.head ?? { row: 0, column: 0 };
  const chosen = made !== undefined && made.rows === rows;
  const selection = chosen ? made.selection : only(clamp({ ...before, row: Math.min(before.row, 0) }, last));
  const { anchor, head } = selection;
  const select = (selection: Selection, reveal = false): void => setMade({ selection, rows, reveal });
  const isTouch = useRef(false);

  useLayoutEffect(() => {
    if (made?.reveal)
      grid.current?.querySelector(".grid-active")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [made]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.altKey) return;
    const { key, shiftKey: shift } = event;
    const command = event.ctrlKey || event.metaKey;
    const page = Math.max(1, Math.floor((grid.current?.clientHeight ?? 0) / rowHeight) - 2);
    const next = afterKey(selection, { key, shift, command }, last, page);
    // On a keyboard with another alphabet, the key of Ctrl-C is not "c".
    const isC = /^[a-z]$/i.test(key) ? key.toLowerCase() === "c" : event.code === "KeyC";
    // Selecting all, a row or a column leaves the view where it is.
    if (next) select(next, key.length > 1);
    else if (command && isC && !shift) onCopy(boundsOf(selection));
    else if (!command && (key === "Enter" || key === " ")) onActivate(head);
    else if (!command && WIDER[key]) onWiden(head.column, WIDER[key]);
    else if (key === "Escape" && (anchor.row !== head.row || anchor.column !== head.column)) select(only(head));
    else return;
    event.preventDefault();
  };

  const onPointerDown = (event: PointerEvent): void => {
    isTouch.current = event.pointerType === "touch";
    const at = positionOf(event);
    if (!at || isTouch.current || event.button !== 0) return;
    const start = event.shiftKey ? anchor : at;
    // A row's number selects the row, and the corner selects all.
    const range = (to: Position): Selection =>
      at.column >= 0
        ? { anchor: start, head: to }
        : {
            anchor: { row: at.row === HEADER ? last.row : start.row, column: last.column },
            head: { row: to.row, column: 0 },
          };
    select(range(at));
    if (at.row === HEADER) return;
    let reached = at;
    followDrag(({ clientX, clientY }) => {
      const element = grid.current;
      if (!element) return;
      const { left, top } = element.getBoundingClientRect();
      const to = positionAt(clientX - left + element.scrollLeft, clientY - top + element.scrollTop);
      if (to.row !== reached.row || to.column !== reached.column) select(range(to), at.column >= 0);
      reached = to;
    });
  };

  const onClick = (event: MouseEvent): void => {
    const at = positionOf(event);
    if (!at || at.row === HEADER || at.column < 0) return;
    const isSecondTap = isTouch.current && chosen && at.row === head.row && at.column === head.column;
    if (isSecondTap || event.detail === 2 || (event.target as Element).closest(".grid-open")) onActivate(at);
    // A finger selects as it lifts, since it may have come down to scroll. A screen reader only clicks.
    else if (isTouch.current || event.detail === 0) select(only(at));
  };

  const onMouseDown = (event: MouseEvent): void => {
    if (!positionOf(event)) return;
    event.preventDefault();
    grid.current?.focus({ preventScroll: true });
  };

  return { selection, chosen, handlers: { onKeyDown, onPointerDown, onMouseDown, onClick } };
}

/** A row's number is column -1. */
function positionOf({ target }: Event): Position | undefined {
  const [row, cell] = ["tr", "td, th"].map((selector) => (target as Element).closest(`.grid :is(${selector})`));
  if (!row) return undefined;
  return {
    row: Number(row.getAttribute("aria-rowindex")) - 2,
    column: Number(cell?.getAttribute("aria-colindex") ?? 0) - 1,
  };
}
