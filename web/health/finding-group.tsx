import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Health } from "../../src/server/routes/health.js";
import { PlanButton } from "../plan/plan-button.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { SqlBlock } from "../ui/sql-block.js";
import { titleOf } from "./titles.js";

type Finding = Health["findings"][number];

const SEVERITIES = {
  critical: { label: "Critical", tone: "danger", icon: "error" },
  warning: { label: "Warning", tone: "warning", icon: "warning" },
  info: { label: "Worth knowing", tone: "neutral", icon: "info" },
} as const;
const FIRST = 3;
const MORE = 50;

/** The findings of one check at one severity. There may be thousands. */
export function FindingGroup({ findings }: { findings: Finding[] }): VNode {
  const [shown, setShown] = useState(FIRST);
  const [{ check, severity }] = findings as [Finding];
  const { label, ...look } = SEVERITIES[severity];
  const left = findings.length - shown;
  return (
    <section class="card stack">
      <div class="cluster">
        <h2>
          {titleOf(check)}
          {findings.length > 1 && <span class="muted"> ({findings.length.toLocaleString("en")})</span>}
        </h2>
        <Badge {...look}>{label}</Badge>
      </div>
      {findings.slice(0, shown).map(({ object, evidence, why, fix }, at) => (
        <div class="stack health-finding" key={object + fix}>
          <h3 class="mono">{object}</h3>
          <p class="health-text">{evidence}</p>
          {why !== findings[at - 1]?.why && <p class="muted small">{why}</p>}
          {check === "heavy_statement" ? (
            <div>
              <PlanButton size="small" label="Why is this slow?" statementId={object.replace("queryid ", "")} />
            </div>
          ) : (
            <SqlBlock sql={fix} />
          )}
        </div>
      ))}
      {findings.length > FIRST && (
        <div>
          <Button size="small" onClick={() => setShown(left > 0 ? shown + MORE : FIRST)}>
            {left > 0 ? `Show ${Math.min(left, MORE)} more` : "Show fewer"}
          </Button>
        </div>
      )}
    </section>
  );
}
