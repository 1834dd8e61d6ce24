import { useEffect } from "preact/hooks";

const POLL_MS = 60_000;

/** For what another person may decide at any time: reloads it each minute, and on a return to the tab. */
export function useRefresh(reload: () => void, enabled = true): void {
  useEffect(() => {
    if (!enabled) return;
    const refresh = (): void => void (document.hidden || reload());
    const timer = setInterval(refresh, POLL_MS);
    addEventListener("focus", refresh);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", refresh);
    };
  }, [enabled]);
}
