import type { ComponentType, FunctionComponent, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { request } from "../api/client.js";
import { whenConnected } from "../api/connection.js";
import { Button } from "./button.js";
import { Notice } from "./notice.js";
import { Loading } from "./states.js";
import { useAction } from "./use-action.js";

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
      // A browser remembers that an import failed, so none is tried while the server is known to be away.
      whenConnected()
        .then(load)
        .then(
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

/** Only a reload mends a failed import, or an upgrade that has renamed the chunks. */
function MissingChunk(): VNode {
  // If the server is away, this raises the banner. A reload then waits for it, or it would end on the browser's error page.
  useEffect(() => void request("/healthz").catch(() => {}), []);
  const { run, busy } = useAction(() => whenConnected().then(() => location.reload()));
  const reload = (
    <Button size="small" icon="refresh" busy={busy} onClick={() => run()}>
      Reload
    </Button>
  );
  return (
    <Notice tone="danger" title="This part of pgtalk did not load" actions={reload}>
      pgtalk may have been updated, or the connection may have dropped. Reload to go on; your chats are kept.
    </Notice>
  );
}
