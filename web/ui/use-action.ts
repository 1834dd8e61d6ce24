import { useRef, useState } from "preact/hooks";

export interface Action<Args extends unknown[]> {
  /** Never rejects, and does nothing while an earlier run is under way. */
  run: (...args: Args) => Promise<void>;
  busy: boolean;
  error: Error | undefined;
}

/** The state of something that a button starts. */
export function useAction<Args extends unknown[]>(act: (...args: Args) => unknown): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  const run = async (...args: Args): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await act(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    } finally {
      running.current = false;
    }
  };
  return { run, busy: state.busy, error: state.error };
}
