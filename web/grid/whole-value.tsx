import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Cell, Kind } from "../../src/gateway/rows.js";
import { Button } from "../ui/button.js";
import { CopyButton } from "../ui/copy.js";
import { Dialog } from "../ui/dialog.js";
import { counted } from "../ui/format.js";
import { ScrollBox } from "../ui/scroll-box.js";
import { CellText, marked } from "./cell-text.js";
import { indentJson, isJson } from "./json.js";
import { LongText } from "./long-text.js";
import { piecesOf } from "./marks.js";

/** Past this, colouring would make more elements than a page can lay out at once. */
const MOST_COLOURED = 20_000;
/** Laying out a longer text in one piece takes seconds. */
const LONG = 100_000;
const COLOURS = { key: "sql-keyword", string: "sql-string", literal: "sql-number" };

interface ValueProps {
  cell: Cell;
  kind: Kind | undefined;
}

/** All of one value, with JSON laid out. */
export function WholeValue({ cell, kind }: ValueProps): VNode {
  const [asStored, setAsStored] = useState(false);
  const json = useMemo(() => cell !== null && isJson(cell, kind), [cell, kind]);
  const shown = useMemo(() => {
    if (cell !== null && json && !asStored) return laidOut(cell);
    return cell !== null && cell.length > LONG ? (
      <LongText key="stored" text={cell} />
    ) : (
      <CellText cell={cell} keepsLines />
    );
  }, [cell, json, asStored]);
  const length = useMemo(() => cell?.replace(/[\udc00-\udfff]/g, "").length, [cell]);
  return (
    <div class="value">
      <ScrollBox class="value-box" label="Value">
        <pre class={json ? undefined : "value-prose"}>{shown}</pre>
      </ScrollBox>
      <div class="cluster">
        <span class="value-size muted small">
          {length === undefined ? "NULL means that there is no value." : counted(length, "character")}
        </span>
        {json && (
          <Button variant="ghost" size="small" onClick={() => setAsStored(!asStored)}>
            {asStored ? "Show formatted" : "Show as stored"}
          </Button>
        )}
        {cell && <CopyButton text={cell} label="Copy value" />}
      </div>
    </div>
  );
}

export function ValueDialog({ name, onClose, ...value }: ValueProps & { name: string; onClose: () => void }): VNode {
  const title = piecesOf(name).reduce((all, { text }) => all + text, "");
  return (
    <Dialog title={title} onClose={onClose} wide={(value.cell?.length ?? 0) > 600}>
      <WholeValue {...value} />
    </Dialog>
  );
}

function laidOut(json: string): ComponentChildren {
  const tokens = indentJson(json);
  if (tokens.length > MOST_COLOURED || json.length > LONG)
    return <LongText text={tokens.map(({ text }) => text).join("")} />;
  return tokens.map(({ text, kind }) => (kind ? <span class={COLOURS[kind]}>{marked(text)}</span> : text));
}
