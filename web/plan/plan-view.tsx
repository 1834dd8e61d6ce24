import "./plan.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Plan } from "../../src/advice/plan/explain.js";
import { post } from "../api/client.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Loaded } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { AdviceView } from "./advice-view.js";
import { StepList } from "./step-list.js";

export interface PlanViewProps {
  sql?: string | undefined;
  /** In place of `sql`: one of the heaviest statements. */
  statementId?: string | undefined;
  session?: string | undefined;
}

/** Why a statement takes what it does, what would help, and its steps. Nothing is run until the person asks. */
export function PlanView({ sql, statementId, session }: PlanViewProps): VNode {
  const subject = statementId === undefined ? { sql, session } : { statementId };
  const [analyze, setAnalyze] = useState(false);
  const plan = useLoad((signal) => post<Plan>("/api/plan", { ...subject, analyze }, signal), [sql, statementId]);
  const time = (): void => {
    setAnalyze(true);
    plan.reload();
  };
  return (
    <Loaded of={plan} label="Planning">
      {({ measured, summary, steps }) => (
        <div class="stack plan">
          <section class="stack plan-section" aria-label="Summary">
            <div class="cluster plan-head">
              <Badge tone={measured ? "success" : "neutral"}>{measured ? "Timed" : "Estimated, not run"}</Badge>
              {statementId === undefined && (
                <Button size="small" icon="play" busy={plan.loading} onClick={time}>
                  {measured ? "Time it again" : "Run and time it"}
                </Button>
              )}
            </div>
            <div class="plan-summary" aria-live="polite">
              {summary.map((sentence) => (
                <p key={sentence}>{sentence}</p>
              ))}
            </div>
          </section>
          <AdviceView key={sql ?? statementId} subject={subject} />
          <StepList steps={steps} measured={measured} />
        </div>
      )}
    </Loaded>
  );
}
