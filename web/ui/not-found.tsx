import type { ComponentChildren, VNode } from "preact";
import { LinkButton } from "./button.js";
import type { IconName } from "./icon.js";
import { Empty } from "./states.js";

interface NotFoundProps {
  icon?: IconName;
  title: string;
  /** Where to go instead. */
  next?: { href: string; label: string };
  children: ComponentChildren;
}

/** An address that leads nowhere. Trying again would not help, so it offers a way on. */
export function NotFound({ next = { href: "/", label: "Start a chat" }, ...rest }: NotFoundProps): VNode {
  const action = (
    <LinkButton href={next.href} variant="primary">
      {next.label}
    </LinkButton>
  );
  return <Empty {...rest} action={action} />;
}
