import { Store } from "../store.js";

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;

/** False from a request that did not reach the server, until a probe does. */
export const connected = new Store(true);

let timer: ReturnType<typeof setTimeout> | undefined;

export function reportLost(): void {
  if (!connected.value) return;
  connected.value = false;
  probeAfter(FIRST_WAIT_MS);
}

/** Resolves once the server answers again, or `signal` aborts. */
export function whenConnected(signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (connected.value || signal?.aborted) return resolve();
    const done = (): void => {
      unsubscribe();
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const unsubscribe = connected.subscribe(done);
    signal?.addEventListener("abort", done);
  });
}

export async function probe(): Promise<void> {
  // A proxy answers for a server that is down, with a status of 502 or more.
  const answer = await fetch("/healthz", { cache: "no-store", signal: AbortSignal.timeout(5000) }).catch(
    () => undefined,
  );
  if (!answer || answer.status >= 500) return;
  clearTimeout(timer);
  connected.value = true;
}

function probeAfter(wait: number): void {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    await probe();
    if (!connected.value) probeAfter(Math.min(wait * 2, LONGEST_WAIT_MS));
  }, wait);
}

addEventListener("online", () => void probe());
