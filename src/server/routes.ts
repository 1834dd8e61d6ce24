import type { Api } from "./api.js";
import type { ServerOptions } from "./options.js";
import { aboutRoutes } from "./routes/about.js";
import { askRoutes } from "./routes/ask.js";
import { chartRoutes } from "./routes/charts.js";
import { editRoutes } from "./routes/edits.js";
import { healthRoutes } from "./routes/health.js";
import { proposalRoutes } from "./routes/proposals.js";
import { reportRoutes } from "./routes/reports.js";
import { schemaRoutes } from "./routes/schema.js";
import { sessionRoutes } from "./routes/sessions.js";
import { sqlRoutes } from "./routes/sql.js";
import { tuneRoutes } from "./routes/tune.js";

export const ROUTES: ((api: Api, options: ServerOptions) => void)[] = [
  // One a line.
  aboutRoutes,
  askRoutes,
  sessionRoutes,
  sqlRoutes,
  tuneRoutes,
  reportRoutes,
  proposalRoutes,
  editRoutes,
  healthRoutes,
  chartRoutes,
  schemaRoutes,
];
