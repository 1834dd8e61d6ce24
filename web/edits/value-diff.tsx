import { diffWordsWithSpace } from "diff";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { CellText, marked } from "../grid/cell-text.js";

type Cell = string | null;

/** A longer value is cut short, or shown only around its changes, until it is opened. */
const SHORT = 40;
const LONG = 160;
const CONTEXT = 30;
/** Past this many changed words the search is slow, and its marks would cover most of the text. */
const MOST_EDITS = 400;

export function Value({ cell }: { cell: Cell }): VNode {
  const [isWhole, setWhole] = useState(false);
  if (cell === null || cell.length <= LONG) return <CellText cell={cell} keepsLines />;
  return (
    <>
      {marked(isWhole ? cell : cell.slice(0, LONG).toWellFormed(), true)}
      {!isWhole && "…"} <Expander isWhole={isWhole} onToggle={setWhole} />
    </>
  );
}

/** An old value and its new one. In long text, the words that differ are marked. */
export function ValueDiff({ before, after }: { before: Cell; after: Cell }): VNode {
  const [isWhole, setWhole] = useState(false);
  const parts = useMemo(() => {
    const isLong = before && after && Math.max(before.length, after.length) > SHORT;
    return isLong ? diffWordsWithSpace(before, after, { maxEditLength: MOST_EDITS }) : undefined;
  }, [before, after]);
  const side = (cell: Cell, other: "added" | "removed"): ComponentChildren =>
    parts?.map((part) => {
      if (part[other]) return null;
      return part.added || part.removed ? <mark>{marked(part.value, true)}</mark> : common(part.value, isWhole);
    }) ?? <Value cell={cell} />;
  const isCut = parts?.some(({ added, removed, value }) => !added && !removed && value.length > 3 * CONTEXT);
  return (
    <div class={parts ? "diff-pair diff-pair-long" : "diff-pair"}>
      <span class="visually-hidden">from </span>
      <del>{side(before, "added")}</del>
      <span class="diff-arrow" aria-hidden="true">
        {parts ? "↓" : "→"}
      </span>
      <span class="visually-hidden"> to </span>
      <ins>{side(after, "removed")}</ins>
      {isCut && <Expander isWhole={isWhole} onToggle={setWhole} />}
    </div>
  );
}

/** Text that both values have. The spaces at its edges are not the value's, so they are not marked. */
function common(text: string, isWhole: boolean): string {
  if (isWhole || text.length <= 3 * CONTEXT) return text;
  return `${text.slice(0, CONTEXT)} … ${text.slice(-CONTEXT)}`.toWellFormed();
}

function Expander({ isWhole, onToggle }: { isWhole: boolean; onToggle: (isWhole: boolean) => void }): VNode {
  return (
    <button type="button" class="button-text" aria-expanded={isWhole} onClick={() => onToggle(!isWhole)}>
      {isWhole ? "Show less" : "Show all"}
    </button>
  );
}
