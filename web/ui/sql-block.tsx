import "./sql-block.css";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sqlTokens } from "../../src/render/sql-tokens.js";
import { CopyButton } from "./copy.js";
import { ScrollBox } from "./scroll-box.js";

/** Past this, colouring would make more elements than a page can lay out at once. */
const LONGEST_COLOURED = 50_000;

/** They reorder the text around them, so that a statement reads as other than it runs. */
const BIDI_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** A statement exactly as it is, coloured, with a button that copies it. */
export function SqlBlock({ sql, actions }: { sql: string; actions?: ComponentChildren }): VNode {
  const coloured = useMemo(() => colour(sql), [sql]);
  return (
    <div class="sql-block">
      <ScrollBox class="sql-block-text" label="SQL statement">
        <pre>
          <code>{coloured}</code>
        </pre>
      </ScrollBox>
      <div class="sql-block-actions">
        {actions}
        <CopyButton text={sql} label="Copy SQL" />
      </div>
    </div>
  );
}

function colour(sql: string): ComponentChildren {
  const shown = sql.replace(BIDI_CONTROLS, (char) => `<U+${char.charCodeAt(0).toString(16).toUpperCase()}>`);
  if (shown.length > LONGEST_COLOURED) return shown;
  return sqlTokens(shown).map(({ text, kind }) => (kind ? <span class={`sql-${kind}`}>{text}</span> : text));
}
