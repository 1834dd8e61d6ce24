import type { ComponentType, FunctionComponent, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Button } from "./button.js";
import { Notice } from "./notice.js";
import { Loading } from "./states.js";

/** A component whose code loads when it is first shown. `placeholder` stands in until then. */
export function lazy<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  placeholder: VNode | null = <Loading />,
): FunctionComponent<Props> {
  let Component: ComponentType<Props> | undefined;
  return (props) => {
    const [state, setState] = useState<"loading" | "loaded" | "failed">("loading");
    useEffect(() => {
      if (Component) return setState("loaded");
      load().then(
        (loaded) => {
          Component = loaded;
          setState("loaded");
        },
        () => setState("failed"),
      );
    }, []);
    if (Component) return <Component {...props} />;
    return state === "failed" ? <MissingChunk /> : placeholder;
  };
}

/** A browser remembers that an import failed, and an upgrade renames the chunks. Only a reload mends either. */
function MissingChunk(): VNode {
  const reload = (
    <Button size="small" icon="refresh" onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return (
    <Notice tone="danger" title="This part of pgtalk did not load" actions={reload}>
      pgtalk may have been updated, or the connection may have dropped. Reload to go on; your chats are kept.
    </Notice>
  );
}
