import type { VNode } from "preact";
import { post } from "../api/client.js";
import { clearToken } from "../api/token.js";
import { useMe } from "../me.js";
import { navigate } from "../router.js";
import { ConfirmDialog } from "../ui/dialog.js";

export async function signOut(): Promise<void> {
  // This browser forgets the token even if the server cannot be told.
  await post("/api/logout").catch(() => {});
  leave();
}

/** With the token login this is the only way out, since all who have the link share one login. */
export function SignOutEverywhere({ onClose }: { onClose: () => void }): VNode {
  const end = (): Promise<void> => post("/api/logout", { everywhere: true }).then(leave);
  return (
    <ConfirmDialog title="Sign out everywhere?" confirm="Sign out" onConfirm={end} onClose={onClose}>
      {useMe().login === "token" ? (
        <p>
          The link will stop working, here and for anyone who has it. To get back in, restart <code>pgtalk serve</code>.
        </p>
      ) : (
        <p>You will be signed out in every browser, and scripts that use your login will have to sign in again.</p>
      )}
    </ConfirmDialog>
  );
}

function leave(): void {
  clearToken();
  navigate("/");
}
