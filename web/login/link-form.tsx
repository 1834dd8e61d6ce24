import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, request } from "../api/client.js";
import { Field } from "../ui/field.js";
import { LoginForm } from "./login-form.js";

/** Pasting serves someone who reaches the server by another address than the link's, as through a tunnel. */
export function LinkForm(): VNode {
  const [pasted, setPasted] = useState("");
  const logIn = async (): Promise<string> => {
    // A terminal may have broken the line, and other characters cannot go in a header.
    const token = pasted.replace(/^.*#token=|[^!-~]/gs, "");
    await request("/api/me", { headers: { Authorization: `Bearer ${token}` } }).catch((error: unknown) => {
      const isRefused = error instanceof ApiError && error.status === 401;
      throw isRefused ? new Error("That link does not work. Copy all of the newest one.") : error;
    });
    return token;
  };
  return (
    <LoginForm logIn={logIn}>
      <p class="muted">
        Open the link that <code>pgtalk serve</code> printed in the terminal, or paste it here.
      </p>
      <Field
        label="Link or token"
        hint="If it is lost or no longer works, restart pgtalk serve for a new one."
        autocomplete="off"
        autocapitalize="none"
        spellcheck={false}
        required
        value={pasted}
        onValue={setPasted}
      />
    </LoginForm>
  );
}
