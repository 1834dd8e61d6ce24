import type { Api } from "./api.js";
import type { ServerOptions } from "./options.js";
import { aboutRoutes } from "./routes/about.js";
import { reportRoutes } from "./routes/reports.js";
import { sqlRoutes } from "./routes/sql.js";

export const ROUTES: ((api: Api, options: ServerOptions) => void)[] = [
  // One a line.
  aboutRoutes,
  sqlRoutes,
  reportRoutes,
];
