import { type ComponentChildren, toChildArray, type VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { blocksOf } from "./blocks.js";
import { marked } from "./cell-text.js";

const BLOCKS_A_FRAME = 4;

/** A text whose start shows at once. The rest follows a few blocks a frame, so the page answers meanwhile. */
export function LongText({ text }: { text: string }): VNode {
  const blocks = useMemo(() => markedBlocks(text), [text]);
  const [shown, setShown] = useState(BLOCKS_A_FRAME);
  useEffect(() => {
    if (shown < blocks.length) setShown(shown + BLOCKS_A_FRAME);
  }, [shown, blocks]);
  return <>{blocks.slice(0, shown)}</>;
}

function markedBlocks(text: string): VNode[] {
  const blocks: ComponentChildren[][] = [[]];
  for (const piece of toChildArray(marked(text, true))) {
    const [first, ...rest] = typeof piece === "string" ? blocksOf(piece) : [piece];
    blocks.at(-1)?.push(first);
    blocks.push(...rest.map((block) => [block]));
  }
  return blocks.map((block) => <span class="value-block">{block}</span>);
}
