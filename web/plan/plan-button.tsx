import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, type ButtonLook } from "../ui/button.js";
import { lazy } from "../ui/lazy.js";

const PlanDialog = lazy(() => import("./plan-dialog.js").then((module) => module.PlanDialog), null);

type PlanButtonProps = ButtonLook & { label: string; sql?: string; session?: string; statementId?: string };

/** Opens the plan of `sql`, or of a statement in pg_stat_statements. */
export function PlanButton({ label, sql, session, statementId, ...look }: PlanButtonProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...look} icon="gauge" onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && <PlanDialog {...{ sql, session, statementId }} onClose={() => setOpen(false)} />}
    </>
  );
}
