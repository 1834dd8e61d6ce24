import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** How far from the bottom still counts as being there. */
const NEAR = 48;
const MARGIN = 20;

interface Follow {
  /** The person has scrolled away from the latest turn. */
  away: boolean;
  /** Goes to the latest turn, and follows it from then on. */
  follow: () => void;
}

/**
 * Keeps the latest turn in view as it grows, unless the person has scrolled up. While it `streams`, that means its
 * end. Afterwards it stops at the turn's start, so that tall rows do not push the answer and its warnings out of sight.
 */
export function useFollow(scroller: RefObject<HTMLElement | null>, streams: boolean): Follow {
  const following = useRef(true);
  const isStreaming = useRef(streams);
  isStreaming.current = streams;
  const [away, setAway] = useState(false);

  const latest = (box: HTMLElement): number => {
    const bottom = box.scrollHeight - box.clientHeight;
    const turn = box.querySelector<HTMLElement>(".turn:last-child");
    return isStreaming.current || !turn ? bottom : Math.min(bottom, turn.offsetTop - MARGIN);
  };
  const follow = (): void => {
    following.current = true;
    if (scroller.current) scroller.current.scrollTop = latest(scroller.current);
  };

  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    let top = box.scrollTop;
    const measure = (): void => {
      if (box.scrollTop >= latest(box) - NEAR && box.scrollTop >= top) following.current ||= isStreaming.current;
      else if (box.scrollTop < top && box.scrollTop < box.scrollHeight - box.clientHeight - 1)
        following.current = false;
      top = box.scrollTop;
      setAway(!following.current && top < latest(box) - box.clientHeight / 4);
    };
    const resized = new ResizeObserver(() => {
      // A scroll is reported a frame late, so it is looked for here first.
      measure();
      if (following.current) box.scrollTop = Math.max(box.scrollTop, latest(box));
      top = box.scrollTop;
    });
    resized.observe(box);
    resized.observe(box.firstElementChild as Element);
    box.addEventListener("scroll", measure, { passive: true });
    // What the person opens makes the chat grow too, and must not move under their hand.
    box.addEventListener(
      "click",
      () => {
        following.current &&= isStreaming.current;
      },
      true,
    );
    return () => resized.disconnect();
  }, []);

  return { away, follow };
}
