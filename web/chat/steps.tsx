import type { VNode } from "preact";
import { Disclosure } from "../ui/disclosure.js";
import { counted } from "../ui/format.js";
import { SqlBlock } from "../ui/sql-block.js";
import type { Progress, Step } from "./progress.js";

/** While the answer is being worked out, every step is in sight. */
export function LiveSteps({ steps }: Progress): VNode | null {
  return steps.length > 0 ? <StepList steps={steps} brief /> : null;
}

/** Afterwards they fold away. */
export function PastSteps({ steps, model }: Progress): VNode | null {
  if (steps.length === 0) return null;
  return (
    <Disclosure label={counted(steps.length, "step")}>
      <StepList steps={steps} />
      {model && <p class="muted small">Model: {model}</p>}
    </Disclosure>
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
