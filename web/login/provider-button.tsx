import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { LoginError } from "../../src/server/login/oidc.js";
import { LinkButton } from "../ui/button.js";
import { Notice } from "../ui/notice.js";

const PROBLEMS: Record<LoginError, string> = {
  interrupted: "That sign-in took too long, or began in another browser or at another address. Try again.",
  denied: "The sign-in was cancelled, or your company does not allow it for your account.",
  not_allowed: "Your account has no access here. Ask whoever runs pgtalk to give it a role.",
  provider_failed:
    "Your company's sign-in service did not confirm who you are. Try again, or tell whoever runs pgtalk.",
  too_many_logins: "Too many sign-ins have failed. Try again in ten minutes.",
};

export function ProviderButton(): VNode {
  const [problem] = useState(takeProblem);
  const query = new URLSearchParams({ return: location.pathname + location.search });
  return (
    <>
      <p class="muted">You will sign in with your company, and then come back here.</p>
      {problem && <Notice tone="danger">{problem}</Notice>}
      <LinkButton variant="primary" href={`/api/login/oidc?${query}`}>
        Sign in with your work account
      </LinkButton>
    </>
  );
}

/** The address holds a code and not the words, so that nobody's link can put words on this page. */
function takeProblem(): string | undefined {
  const code = new URLSearchParams(location.hash.slice(1)).get("login-error");
  if (code !== null) history.replaceState(null, "", location.pathname + location.search);
  return Object.entries(PROBLEMS).find(([known]) => known === code)?.[1];
}
