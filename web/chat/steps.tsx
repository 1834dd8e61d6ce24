import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../ui/format.js";
import { Icon } from "../ui/icon.js";
import { SqlBlock } from "../ui/sql-block.js";
import type { Progress, Step } from "./progress.js";

/** While the answer is being worked out, every step is in sight. */
export function LiveSteps({ steps }: Progress): VNode | null {
  return steps.length > 0 ? <StepList steps={steps} brief /> : null;
}

/** Afterwards they fold away. */
export function PastSteps({ steps, model }: Progress): VNode | null {
  const [open, setOpen] = useState(false);
  if (steps.length === 0) return null;
  return (
    <details class="steps-past" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Icon name="chevron-right" size={14} />
        {counted(steps.length, "step")}
      </summary>
      {open && <StepList steps={steps} />}
      {open && model && <p class="muted small">Model: {model}</p>}
    </details>
  );
}

function StepList({ steps, brief }: { steps: Step[]; brief?: boolean }): VNode {
  return (
    <ol class="steps" aria-label="Steps">
      {steps.map(({ label, sql, note, failed }) => (
        <li class={failed ? "step step-failed" : "step"}>
          <p>
            <span class="step-label">{label}</span> {note}
          </p>
          {sql && (brief ? <code class="truncate">{sql}</code> : <SqlBlock sql={sql} />)}
        </li>
      ))}
    </ol>
  );
}
