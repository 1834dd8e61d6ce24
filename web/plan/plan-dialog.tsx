import type { VNode } from "preact";
import { Dialog } from "../ui/dialog.js";
import { PlanView, type PlanViewProps } from "./plan-view.js";

export function PlanDialog({ onClose, ...subject }: PlanViewProps & { onClose: () => void }): VNode {
  return (
    <Dialog title="Where the time goes" wide onClose={onClose}>
      <PlanView {...subject} />
    </Dialog>
  );
}
