import "./shell.css";
import type { VNode } from "preact";
import { get } from "../api/client.js";
import { connected, probe } from "../api/connection.js";
import { expired, token } from "../api/token.js";
import { type Me, MeContext } from "../me.js";
import { useStore } from "../store.js";
import { Button } from "../ui/button.js";
import { lazy } from "../ui/lazy.js";
import { useTitle } from "../ui/page.js";
import { Loaded } from "../ui/states.js";
import { Toasts } from "../ui/toast.js";
import { useAction } from "../ui/use-action.js";
import { useLoad } from "../ui/use-load.js";
import { Shell } from "./shell.js";

const LoginPage = lazy(() => import("../login/page.js").then((module) => module.LoginPage));

export function App(): VNode {
  const current = useStore(token);
  const hasExpired = useStore(expired);
  return (
    <>
      <ConnectionBanner />
      {/* The key drops all that one login has loaded before the next begins. */}
      {current ? <SignedIn key={current} /> : <LoginPage expired={hasExpired} />}
      <Toasts />
    </>
  );
}

function SignedIn(): VNode {
  const me = useLoad((signal) => get<Me>("/api/me", signal));
  if (!me.data) return <Opening of={me} />;
  return (
    <MeContext.Provider value={me.data}>
      <Shell />
    </MeContext.Provider>
  );
}

function Opening({ of }: { of: ReturnType<typeof useLoad<Me>> }): VNode {
  useTitle("Opening");
  return (
    <main class="opening">
      <h1 class="visually-hidden">pgtalk</h1>
      <Loaded of={of} label="Opening pgtalk">
        {() => null}
      </Loaded>
    </main>
  );
}

function ConnectionBanner(): VNode | null {
  const retry = useAction(probe);
  if (useStore(connected)) return null;
  return (
    <div class="connection-banner" role="alert">
      <span>
        <strong>Connection lost.</strong> Reconnecting…
      </span>
      <Button size="small" busy={retry.busy} onClick={() => retry.run()}>
        Try now
      </Button>
    </div>
  );
}
