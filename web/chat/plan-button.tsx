import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, type ButtonLook } from "../ui/button.js";
import { lazy } from "../ui/lazy.js";

const PlanDialog = lazy(() => import("../plan/plan-dialog.js").then((module) => module.PlanDialog), null);

export function PlanButton({ sql, session, ...look }: ButtonLook & { sql: string; session: string }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...look} icon="gauge" onClick={() => setOpen(true)}>
        Why is this slow?
      </Button>
      {open && <PlanDialog sql={sql} session={session} onClose={() => setOpen(false)} />}
    </>
  );
}
