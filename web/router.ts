import { Store, useStore } from "./store.js";

export interface Address {
  path: string;
  query: URLSearchParams;
}

const read = (): Address => ({ path: location.pathname, query: new URLSearchParams(location.search) });
const address = new Store(read());

export function useAddress(): Address {
  return useStore(address);
}

export function navigate(to: string, { replace = false } = {}): void {
  const isHere = to === location.pathname + location.search;
  history[replace || isHere ? "replaceState" : "pushState"](null, "", to);
  address.value = read();
}

/** The decoded segments of a path. One with a broken escape is kept as it was typed. */
export function segmentsOf(path: string): string[] {
  return (path.match(/[^/]+/g) ?? []).map((segment) => {
    try {
      return decodeURIComponent(segment);
    } catch {
      return segment;
    }
  });
}

/** Follows Back and Forward, and plain clicks on links to the app's own pages. */
export function startRouter(): void {
  addEventListener("popstate", () => {
    address.value = read();
  });
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const isPlain = !(event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || !isPlain || link.target || link.hasAttribute("download")) return;
    if (link.origin !== location.origin || link.pathname.startsWith("/api/") || link.hash) return;
    event.preventDefault();
    navigate(link.pathname + link.search);
  });
}
