import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The element's inner width, 0 until it is known. While the element is hidden, its last width stands. */
export function useWidth(ref: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = (): void => setWidth((last) => element.clientWidth || last);
    measure();
    // A frame later, or a layout that depends on the width would count as a loop of the observer.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return width;
}
