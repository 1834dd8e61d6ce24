import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";

/** `rootMargin` widens the window, and `scrollMargin` a box that scrolls within it, where the browser knows it. */
const NEAR = { rootMargin: "600px", scrollMargin: "600px" };

/** True from when the element first comes near the screen. */
export function useSeen(ref: RefObject<HTMLElement | null>): boolean {
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    if (seen) return;
    const observer = new IntersectionObserver((all) => all.some((one) => one.isIntersecting) && setSeen(true), NEAR);
    observer.observe(ref.current as HTMLElement);
    return () => observer.disconnect();
  }, [seen]);
  return seen;
}
