import { useEffect, useMemo, useState } from "preact/hooks";
import { hasCode } from "../api/client.js";
import { whenConnected } from "../api/connection.js";

export interface Load<T> {
  /** It stays during a `reload`, and is dropped when `inputs` change. */
  data: T | undefined;
  error: Error | undefined;
  loading: boolean;
  reload: () => void;
}

interface Outcome<T> {
  subject: object;
  attempt: number;
  data?: T;
  error?: Error;
}

/** Loads on mount and when `inputs` change, and again once a lost connection is back. A stale load is aborted. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[] = []): Load<T> {
  const subject = useMemo(() => ({}), inputs);
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<T>>();
  const reload = (): void => setAttempt((count) => count + 1);

  useEffect(() => {
    const stale = new AbortController();
    const { signal } = stale;
    load(signal).then(
      (data) => signal.aborted || setOutcome({ subject, attempt, data }),
      async (error: Error) => {
        if (signal.aborted) return;
        setOutcome((last) => ({ subject, attempt, error, data: last?.subject === subject ? last.data : undefined }));
        if (!hasCode(error, "offline")) return;
        await whenConnected(signal);
        if (!signal.aborted) reload();
      },
    );
    return () => stale.abort();
  }, [subject, attempt]);

  const known = outcome?.subject === subject ? outcome : undefined;
  const loading = known?.attempt !== attempt;
  return { data: known?.data, error: loading ? undefined : known?.error, loading, reload };
}
