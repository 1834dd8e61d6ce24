import type { ComponentChildren, VNode } from "preact";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { TextArea } from "../ui/field.js";
import { Failure } from "../ui/states.js";
import { useAction } from "../ui/use-action.js";
import { useKept } from "../ui/use-kept.js";

interface ReasonDialogProps {
  title: string;
  /** The verb on the button. Without it there is nothing to confirm yet. */
  confirm: string | undefined;
  /** False where someone has given the reason already. */
  asksReason?: boolean;
  danger?: boolean;
  wide?: boolean;
  onConfirm: (reason: string) => Promise<void>;
  onClose: () => void;
  children: ComponentChildren;
}

/** Confirms something that goes on the record, with a reason for whoever reads that. */
export function ReasonDialog({
  title,
  confirm,
  asksReason = true,
  danger = true,
  wide,
  onConfirm,
  onClose,
  children,
}: ReasonDialogProps): VNode {
  const [reason, setReason] = useKept(`reason ${title}`, "");
  const action = useAction(() => onConfirm(reason));
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      {confirm && (
        <Button type="submit" variant={danger ? "danger" : "primary"} busy={action.busy}>
          {confirm}
        </Button>
      )}
    </>
  );
  return (
    <Dialog title={title} wide={wide} footer={footer} onClose={onClose} onSubmit={() => confirm && action.run()}>
      {children}
      {confirm && asksReason && (
        <TextArea
          label="Reason"
          hint="Optional. Everyone who can see this change can read it."
          rows={2}
          maxLength={2000}
          value={reason}
          onValue={setReason}
        />
      )}
      {action.error && <Failure error={action.error} />}
    </Dialog>
  );
}
