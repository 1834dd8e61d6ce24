import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface ScrollBoxProps {
  class: string;
  label: string;
  children: ComponentChildren;
}

/** A box that takes the focus while it overflows, so that the keyboard can scroll it. */
export function ScrollBox({ class: name, label, children }: ScrollBoxProps): VNode {
  const ref = useRef<HTMLDivElement>(null);
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    const box = ref.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setOverflows(box.scrollHeight > box.clientHeight));
    for (const element of [box, ...box.children]) observer.observe(element);
    return () => observer.disconnect();
  }, [children]);
  return (
    <div ref={ref} class={name} {...(overflows && { role: "group", "aria-label": label, tabIndex: 0 })}>
      {children}
    </div>
  );
}
