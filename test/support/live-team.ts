import { readFileSync } from "node:fs";
import { teamDatabase } from "./team.js";

const live = readFileSync(new URL("../fixtures/live.sql", import.meta.url), "utf8");

/** `support` and `lead` serve one tenant, and `south` the other. `auditor` only reads, and `clerk` only some columns. */
export const ROLES = ["support", "lead", "south", "auditor", "clerk", "admin"] as const;

const GRANTS = `
  GRANT live_app TO support, lead, south, admin;
  ALTER ROLE admin BYPASSRLS;
  GRANT SELECT ON ALL TABLES IN SCHEMA public TO auditor;
  GRANT SELECT (id, account_id, name), UPDATE (name) ON customers TO clerk;
  GRANT SELECT (id, name), UPDATE (name) ON products TO clerk;
  ${ROLES.map((role) => `ALTER ROLE ${role} SET app.account_id = ${role === "south" ? 2 : 1};`).join("")}`;

/** The live fixture in a cluster with those roles. Even customers are the first tenant's. */
export const liveTeam = (sql = "") => teamDatabase([...ROLES], `${live}${GRANTS}${sql}`);
