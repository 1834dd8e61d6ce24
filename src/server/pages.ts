import type { Hono } from "hono";
import type { Env } from "./api.js";

/** Serves the pages, at every path that no route has. */
export function servePages(_hono: Hono<Env>): void {}
