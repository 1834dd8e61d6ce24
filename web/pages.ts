import type { ComponentType } from "preact";
import { WaitingCount } from "./edits/waiting-count.js";
import type { Me } from "./me.js";
import type { IconName } from "./ui/icon.js";

export interface PageProps {
  /** The decoded segments after the page's own: `["late orders"]` at /reports/late%20orders. */
  rest: string[];
}

export interface PageEntry {
  /** One segment. The page also gets every address under it. */
  path: string;
  label: string;
  icon: IconName;
  load: () => Promise<ComponentType<PageProps>>;
  /** Whether the navigation lists it. By default it does. */
  listed?: (me: Me) => boolean;
  /** Shown after its label. */
  Badge?: ComponentType;
}

/** Every page but the chat, in the order of the navigation. Each is a chunk that loads when it is first opened. */
export const PAGES: PageEntry[] = [
  {
    path: "/schema",
    label: "Schema",
    icon: "database",
    load: () => import("./schema/page.js").then((module) => module.SchemaPage),
  },
  {
    path: "/reports",
    label: "Reports",
    icon: "report",
    load: () => import("./reports/page.js").then((module) => module.ReportsPage),
  },
  {
    path: "/edits",
    label: "Edits",
    icon: "edit",
    load: () => import("./edits/page.js").then((module) => module.EditsPage),
    listed: (me) => me.allowEdits,
    Badge: WaitingCount,
  },
  {
    path: "/health",
    label: "Health",
    icon: "health",
    load: () => import("./health/page.js").then((m) => m.HealthPage),
  },
];
