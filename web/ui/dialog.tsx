import "./dialog.css";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "./button.js";
import { Failure } from "./states.js";
import { useAction } from "./use-action.js";

interface ModalProps {
  class: string;
  "aria-label"?: string;
  "aria-labelledby"?: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** A native modal that is open while it is mounted. Escape and the backdrop close it, and the focus goes back. */
export function Modal({ onClose, children, ...attributes }: ModalProps): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      {...attributes}
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
      onPointerDown={(event) => {
        if (event.target !== event.currentTarget) return;
        event.preventDefault();
        onClose();
      }}
    >
      {children}
    </dialog>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  /** Buttons, with the main one last. */
  footer?: ComponentChildren;
  /** Makes it a form, which Enter or a button of `type="submit"` sends. */
  onSubmit?: () => void;
  children: ComponentChildren;
}

/** Put `autofocus` on the field or button that should start with the focus. */
export function Dialog({ title, onClose, wide, footer, onSubmit, children }: DialogProps): VNode {
  const id = useId();
  const content = (
    <>
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <IconButton icon="close" label="Close" size="small" onClick={onClose} />
      </div>
      <div class="dialog-body stack">{children}</div>
      {footer && <div class="dialog-foot cluster">{footer}</div>}
    </>
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit?.();
  };
  return (
    <Modal class={wide ? "dialog dialog-wide" : "dialog"} aria-labelledby={id} onClose={onClose}>
      {onSubmit ? (
        <form class="dialog-frame" onSubmit={submit}>
          {content}
        </form>
      ) : (
        <div class="dialog-frame">{content}</div>
      )}
    </Modal>
  );
}

interface ConfirmProps extends Pick<DialogProps, "title" | "onClose" | "children"> {
  /** The verb on the button. */
  confirm: string;
  danger?: boolean;
  /** The dialog closes when this resolves, and shows the error if it rejects. */
  onConfirm: () => unknown;
}

export function ConfirmDialog({ title, confirm, danger, onConfirm, onClose, children }: ConfirmProps): VNode {
  const action = useAction(async () => {
    await onConfirm();
    onClose();
  });
  const footer = (
    <>
      <Button autofocus onClick={onClose}>
        Cancel
      </Button>
      <Button variant={danger ? "danger" : "primary"} busy={action.busy} onClick={() => action.run()}>
        {confirm}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      {children}
      {action.error && <Failure error={action.error} />}
    </Dialog>
  );
}
