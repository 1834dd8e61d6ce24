import "./cell-text.css";
import type { ComponentChildren, VNode } from "preact";
import type { Cell } from "../../src/gateway/rows.js";
import { piecesOf } from "./marks.js";

/** Past this many, marks are plain text: a page cannot lay out a million elements. */
const MOST_MARKS = 5000;

/** One value, so that NULL, the empty text, the text "NULL", edge spaces and invisible characters all look different. */
export function CellText({ cell, keepsLines }: { cell: Cell; keepsLines?: boolean }): VNode {
  if (cell === null) return <span class="cell-null">NULL</span>;
  if (cell === "") return <span class="cell-empty" role="img" aria-label="empty text" title="Empty text" />;
  if (cell === "NULL") return <span class="cell-quoted">NULL</span>;
  return <>{marked(cell, keepsLines)}</>;
}

export function marked(value: string, keepsLines = false): ComponentChildren {
  const pieces = piecesOf(value, keepsLines);
  if (pieces.length > MOST_MARKS) return pieces.map(({ text }) => text).join("");
  return pieces.map(({ text, name }) => {
    if (!name) return text;
    return (
      <span class={text.startsWith(" ") ? "cell-spaces" : "cell-mark"} role="img" aria-label={name} title={name}>
        {text}
      </span>
    );
  });
}
