/** The header is row -1. */
export interface Position {
  row: number;
  column: number;
}

/** The cells from `anchor` to `head`, which is the one that the keys move. */
export interface Selection {
  anchor: Position;
  head: Position;
}

export interface Bounds {
  top: number;
  bottom: number;
  left: number;
  right: number;
}

export const HEADER = -1;

export function only(position: Position): Selection {
  return { anchor: position, head: position };
}

export function boundsOf({ anchor, head }: Selection): Bounds {
  return {
    top: Math.min(anchor.row, head.row),
    bottom: Math.max(anchor.row, head.row),
    left: Math.min(anchor.column, head.column),
    right: Math.max(anchor.column, head.column),
  };
}

export function clamp({ row, column }: Position, last: Position): Position {
  return { row: Math.max(HEADER, Math.min(last.row, row)), column: Math.max(0, Math.min(last.column, column)) };
}

interface Keystroke {
  key: string;
  shift: boolean;
  /** Ctrl, or Cmd on a Mac. */
  command: boolean;
}

/** The selection after a key, as in a spreadsheet; undefined for a key that does not select. */
export function afterKey(selection: Selection, stroke: Keystroke, last: Position, page: number): Selection | undefined {
  const { anchor, head } = selection;
  const { key, shift, command } = stroke;
  if (command && key.toLowerCase() === "a") return { anchor: last, head: { row: HEADER, column: 0 } };
  if (command && key === " ") return { anchor: { ...anchor, row: last.row }, head: { ...head, row: HEADER } };
  if (shift && key === " ") return { anchor: { ...anchor, column: last.column }, head: { ...head, column: 0 } };
  const target = targetOf(head, stroke, last, page);
  if (!target) return undefined;
  return shift ? { anchor, head: clamp(target, last) } : only(clamp(target, last));
}

function targetOf(from: Position, { key, command }: Keystroke, last: Position, page: number): Position | undefined {
  const { row, column } = from;
  const top = Math.min(row, 0);
  switch (key) {
    case "ArrowUp":
      return { row: command ? top : row - 1, column };
    case "ArrowDown":
      return { row: command ? last.row : row + 1, column };
    case "ArrowLeft":
      return { row, column: command ? 0 : column - 1 };
    case "ArrowRight":
      return { row, column: command ? last.column : column + 1 };
    case "PageUp":
      return { row: Math.max(top, row - page), column };
    case "PageDown":
      return { row: row + page, column };
    case "Home":
      return { row: command ? 0 : row, column: 0 };
    case "End":
      return command ? last : { row, column: last.column };
    default:
      return undefined;
  }
}
