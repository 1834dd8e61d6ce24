import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { setToken } from "../api/token.js";
import { Button } from "../ui/button.js";
import { Failure } from "../ui/states.js";
import { useAction } from "../ui/use-action.js";

interface LoginFormProps {
  /** Gives a good token, or throws what to show. */
  logIn: () => Promise<string>;
  children: ComponentChildren;
}

export function LoginForm({ logIn, children }: LoginFormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  const action = useAction(async () => setToken(await logIn()));
  // The first field to begin with. After a refusal the last, selected, to be typed over.
  useLayoutEffect(() => {
    const field = [...(form.current?.querySelectorAll("input") ?? [])].at(action.error ? -1 : 0);
    if (action.busy) return;
    field?.focus();
    field?.select();
  }, [action.error]);
  const submit = (event: Event): void => {
    event.preventDefault();
    action.run();
  };
  return (
    <form class="stack" ref={form} onSubmit={submit}>
      {children}
      {action.error && <Failure error={action.error} />}
      <Button type="submit" variant="primary" busy={action.busy}>
        Sign in
      </Button>
    </form>
  );
}
