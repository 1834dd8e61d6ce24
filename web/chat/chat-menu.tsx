import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { navigate } from "../router.js";
import { Button } from "../ui/button.js";
import { ConfirmDialog, Dialog } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { toast } from "../ui/toast.js";
import { useAction } from "../ui/use-action.js";
import { chatAddress, deleteChat, renameChat } from "./changes.js";

interface Named {
  name: string;
  title: string;
}

export function ChatMenu({ name, title, label }: Named & { label: string }): VNode {
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = (): void => setDialog(undefined);
  const items: MenuItem[] = [
    { label: "Rename", icon: "edit", onSelect: () => setDialog("rename") },
    { label: "Delete", icon: "trash", danger: true, onSelect: () => setDialog("delete") },
  ];
  const remove = async (): Promise<void> => {
    await deleteChat(name);
    toast("Chat deleted");
    if (location.pathname === chatAddress(name)) navigate("/", { replace: true });
    // Its own button is about to go from the list.
    else setTimeout(() => document.getElementById("chat-search")?.focus());
  };
  return (
    <>
      <Menu label={label} size="small" items={items} />
      {dialog === "rename" && <RenameDialog name={name} title={title} onClose={close} />}
      {dialog === "delete" && (
        <ConfirmDialog title="Delete this chat?" confirm="Delete" danger onConfirm={remove} onClose={close}>
          <p>
            <strong>{title.slice(0, 200)}</strong> will be deleted for good, with its answers and attached sheets. Your
            reports and your data are not affected.
          </p>
        </ConfirmDialog>
      )}
    </>
  );
}

function RenameDialog({ name, title, onClose }: Named & { onClose: () => void }): VNode {
  const [typed, setTyped] = useState(title.slice(0, 200));
  const rename = useAction(async () => {
    await renameChat(name, typed.trim());
    onClose();
  });
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={rename.busy} disabled={typed.trim() === ""}>
        Rename
      </Button>
    </>
  );
  return (
    <Dialog title="Rename chat" onClose={onClose} onSubmit={rename.run} footer={footer}>
      <Field
        label="Name"
        maxLength={200}
        value={typed}
        onValue={setTyped}
        error={rename.error?.message}
        autofocus
        onFocus={({ currentTarget }) => currentTarget.select()}
      />
    </Dialog>
  );
}
