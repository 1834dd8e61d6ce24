import type { VNode } from "preact";
import type { PlanStep } from "../../src/advice/plan/words.js";
import { milliseconds, percent } from "../../src/advice/quantities.js";
import { counted } from "../ui/format.js";

/** A step that takes this much stands out. */
const HEAVY = 0.3;

export function StepList({ steps, measured }: { steps: PlanStep[]; measured: boolean }): VNode {
  return (
    <section class="stack plan-section" aria-label="Steps">
      <h3>Steps</h3>
      <p class="muted small">
        Each step works on the rows of those indented under it. The bar is its own share of the time.
      </p>
      <ol class="plan-steps">
        {steps.map((step, at) => (
          <li
            key={at}
            class={step.share >= HEAVY ? "plan-step plan-heavy" : "plan-step"}
            style={{ "--depth": step.depth, "--share": step.share }}
          >
            <span class="plan-share">
              {percent(step.share)}
              <span class="plan-bar" />
            </span>
            <div class="plan-work">
              <span class="plan-title">
                <span class="visually-hidden">Level {step.depth + 1}: </span>
                {step.title}
              </span>
              <span class="muted small">{factsOf(step, measured).join(" · ")}</span>
              {step.details.map((detail) => (
                <code key={detail} class="mono small">
                  {detail}
                </code>
              ))}
            </div>
          </li>
        ))}
      </ol>
    </section>
  );
}

function factsOf({ node, rows, estimatedRows, runs, ms }: PlanStep, measured: boolean): string[] {
  const isSurprise = measured && runs > 0 && rows > 100 && rows > 10 * estimatedRows;
  return [
    node,
    measured && runs === 0 ? "never run" : `${measured ? "" : "about "}${counted(rows, "row")}`,
    isSurprise ? `${estimatedRows.toLocaleString("en")} expected` : "",
    runs > 1 ? counted(runs, "time") : "",
    ms === null ? "" : milliseconds(ms),
  ].filter(Boolean);
}
