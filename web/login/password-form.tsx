import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api/client.js";
import { Field } from "../ui/field.js";
import { LoginForm } from "./login-form.js";

export function PasswordForm(): VNode {
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const logIn = async (): Promise<string> => (await post<{ token: string }>("/api/login", { user, password })).token;
  return (
    <LoginForm logIn={logIn}>
      <p class="muted">Use your database account. You will see only what it may read.</p>
      <Field
        label="User name"
        name="username"
        autocomplete="username"
        autocapitalize="none"
        spellcheck={false}
        required
        value={user}
        onValue={setUser}
      />
      <Field
        label="Password"
        name="password"
        type="password"
        autocomplete="current-password"
        required
        value={password}
        onValue={setPassword}
      />
    </LoginForm>
  );
}
