import {
  defaultRangeExtractor,
  elementScroll,
  observeElementOffset,
  observeElementRect,
  type Range,
  type VirtualItem,
  Virtualizer,
} from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useMemo, useReducer } from "preact/hooks";

interface AxisOptions {
  horizontal: boolean;
  count: number;
  /** The size of each item, or of all. */
  sizes: number[] | number;
  /** The room before the first item. */
  start: number;
  /** Up to this many items are all in the DOM, where a browser's own search and a screen reader find them. */
  plainUpTo: number;
  overscan: number;
  /** The item that stays in the DOM when it is out of sight, because the focus is on it. */
  kept: number;
}

interface Axis {
  /** Those to draw. */
  items: VirtualItem[];
  size: number;
  /** The item at a distance from the start of the scrolled content. */
  indexAt: (offset: number) => number;
  /** Scrolls to an item, unless it is in sight. */
  reveal: (index: number) => void;
}

/** The rows or the columns of a scrolling element. */
export function useAxis(scroller: RefObject<HTMLElement | null>, options: AxisOptions): Axis {
  const { horizontal, count, sizes, start, plainUpTo, overscan, kept } = options;
  const [, redraw] = useReducer<number, void>((renders) => renders + 1, 0);
  const rangeExtractor = useCallback(
    (range: Range): number[] => {
      if (count <= plainUpTo) return Array.from({ length: count }, (_, index) => index);
      const indexes = defaultRangeExtractor(range);
      return kept < 0 || indexes.includes(kept) ? indexes : [...indexes, kept].sort((a, b) => a - b);
    },
    [count, plainUpTo, kept],
  );
  const all = {
    horizontal,
    count,
    overscan,
    rangeExtractor,
    paddingStart: start,
    scrollPaddingStart: start,
    estimateSize: (index: number): number => (typeof sizes === "number" ? sizes : (sizes[index] ?? 0)),
    // The virtualizer measures again when this function changes.
    getItemKey: useCallback((index: number) => index, [sizes]),
    initialRect: { width: 800, height: 400 },
    getScrollElement: () => scroller.current,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw(),
  };
  const virtualizer = useMemo(() => new Virtualizer<HTMLElement, HTMLElement>(all), []);
  virtualizer.setOptions(all);
  useLayoutEffect(() => virtualizer._didMount(), []);
  useLayoutEffect(() => virtualizer._willUpdate());
  return {
    items: virtualizer.getVirtualItems(),
    size: virtualizer.getTotalSize(),
    indexAt: (offset) => virtualizer.getVirtualItemForOffset(offset)?.index ?? 0,
    reveal: (index) => virtualizer.scrollToIndex(index),
  };
}
