import type { VNode } from "preact";

const RING = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0";
const SHEET = "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5";
const FRAME = "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z";

/** Strokes on a grid of 24. */
const PATHS = {
  "arrow-down": "M12 5v14M6 13l6 6 6-6",
  "arrow-left": "M19 12H5M11 6l-6 6 6 6",
  "arrow-right": "M5 12h14M13 6l6 6-6 6",
  "arrow-up": "M12 19V5M6 11l6-6 6 6",
  attach: "M16 7v9a4.5 4.5 0 0 1-9 0V6a3 3 0 0 1 6 0v10a1.5 1.5 0 0 1-3 0V8",
  chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  check: "M5 12.5l4.5 4.5L19 7",
  "chevron-down": "M6 9.5l6 6 6-6",
  "chevron-right": "M9.5 6l6 6-6 6",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM15 5a1 1 0 0 0-1-1H6a2 2 0 0 0-2 2v8a1 1 0 0 0 1 1",
  database: "M4 6a8 3 0 1 0 16 0A8 3 0 1 0 4 6v12a8 3 0 0 0 16 0V6M4 12a8 3 0 0 0 16 0",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  error: `${RING}M12 7.5v5M12 16.2v.1`,
  expand: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  external: "M14 4h6v6M20 4l-9 9M18 14v5a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V7a1 1 0 0 1 1-1h5",
  file: SHEET,
  gauge: "M5 19a9 9 0 1 1 14 0zM12 14l4-5",
  health: "M3 12h4l3-7 4 14 3-7h4",
  info: `${RING}M12 11.5v5M12 7.8v.1`,
  key: "M3 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0M11 12h10v4M17 12v3",
  keyboard: `${FRAME}M7.5 9.5h.1M12 9.5h.1M16.5 9.5h.1M8 15h8`,
  link: "M9 7H7a5 5 0 0 0 0 10h2M15 7h2a5 5 0 0 1 0 10h-2M8 12h8",
  lock: "M6 11h12a1 1 0 0 1 1 1v7a1 1 0 0 1-1 1H6a1 1 0 0 1-1-1v-7a1 1 0 0 1 1-1zM8 11V8a4 4 0 0 1 8 0v3",
  menu: "M4 7h16M4 12h16M4 17h16",
  monitor: "M4 5h16a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1zM12 16v4M8 20h8",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7.5 7.5 0 0 0 20 14.5z",
  more: "M4.5 12a.8.8 0 1 0 0-.1M11.2 12a.8.8 0 1 0 0-.1M17.9 12a.8.8 0 1 0 0-.1",
  play: "M7 5l12 7-12 7z",
  plus: "M12 5v14M5 12h14",
  refresh: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  report: `${SHEET}M9 13h6M9 17h4`,
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  "sign-out": "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M10 12h10M16 8l4 4-4 4",
  stop: "M7 7h10v10H7z",
  success: `${RING}M8.5 12.3l2.5 2.5 4.5-5`,
  sun: "M8 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0M12 3v1M12 20v1M3 12h1M20 12h1M5.6 5.6l.7.7M17.7 17.7l.7.7M5.6 18.4l.7-.7M17.7 6.3l.7-.7",
  table: `${FRAME}M3 9.5h18M9.5 9.5V20`,
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  undo: "M8 4L4 8l4 4M4 8h10a6 6 0 0 1 0 12H9",
  user: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M5 20c1-6 13-6 14 0",
  warning: "M12 3.5L22 20H2zM12 10v4M12 17v.1",
};

export type IconName = keyof typeof PATHS;

/** Decoration only: the words beside it, or a button's label, say what it means. */
export function Icon({ name, size = 16 }: { name: IconName; size?: number }): VNode {
  return (
    <svg class="icon" width={size} height={size} viewBox="0 0 24 24" aria-hidden="true">
      <path
        d={PATHS[name]}
        fill="none"
        stroke="currentColor"
        stroke-width="1.8"
        stroke-linecap="round"
        stroke-linejoin="round"
      />
    </svg>
  );
}

export function Logo({ size = 24 }: { size?: number }): VNode {
  return (
    <svg class="icon" width={size} height={size} viewBox="0 0 32 32" aria-hidden="true">
      <path
        fill="var(--accent)"
        d="M9 2h14a7 7 0 0 1 7 7v11a7 7 0 0 1-7 7H12l-7 4 .6-4.9A7 7 0 0 1 2 20V9a7 7 0 0 1 7-7z"
      />
      <path
        stroke="var(--on-accent)"
        stroke-width="2.4"
        stroke-linecap="round"
        d="M9 9.5h3m4 0h7M9 14.5h3m4 0h7M9 19.5h3m4 0h4"
      />
    </svg>
  );
}
