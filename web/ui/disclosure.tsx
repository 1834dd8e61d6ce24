import "./disclosure.css";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon.js";

/** Detail that is folded away. It is not rendered until it is opened. */
export function Disclosure({ label, children }: { label: string; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details class="disclosure" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Icon name="chevron-right" size={14} />
        {label}
      </summary>
      {open && children}
    </details>
  );
}
