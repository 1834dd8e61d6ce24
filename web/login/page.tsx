import "./login.css";
import type { VNode } from "preact";
import type { ServerOptions } from "../../src/server/options.js";
import { get } from "../api/client.js";
import { Logo } from "../ui/icon.js";
import { Notice } from "../ui/notice.js";
import { useTitle } from "../ui/page.js";
import { Loaded } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";
import { LinkForm } from "./link-form.js";
import { PasswordForm } from "./password-form.js";
import { ProviderButton } from "./provider-button.js";

type Kind = ServerOptions["login"];

const FORMS: Record<Kind, () => VNode> = { token: LinkForm, postgres: PasswordForm, oidc: ProviderButton };

/** Stands in for the page at this address, which comes back once there is a token. */
export function LoginPage({ expired }: { expired: boolean }): VNode {
  const title = expired ? "Sign in again" : "Sign in";
  const login = useLoad((signal) => get<{ kind: Kind }>("/api/login", signal));
  useTitle(title);
  return (
    <main class="login">
      <div class="card stack login-card">
        <p class="cluster login-brand">
          <Logo size={28} />
          pgtalk
        </p>
        <h1>{title}</h1>
        {expired && (
          <div role="status">
            <Notice title="Your login expired or was ended">You will be back where you left off.</Notice>
          </div>
        )}
        {!isSecureContext && (
          <Notice tone="warning" title="This connection is not encrypted">
            Others on the network could read what you send and see here.
          </Notice>
        )}
        <Loaded of={login}>
          {({ kind }) => {
            const Form = FORMS[kind];
            return <Form />;
          }}
        </Loaded>
      </div>
    </main>
  );
}
