import type { Gateway } from "../gateway/gateway.js";

/**
 * Whether settings tell who is asking. Such tenants share a role, so PostgreSQL would show each the others' sessions
 * and statements.
 */
export function isTenant({ bounds }: Gateway): boolean {
  return Object.keys(bounds.scope.settings).some((name) => name.includes(".") || name === "search_path");
}

export const NOT_FOR_TENANTS = "It would tell of other tenants. Ask without a tenant's settings (--set).";
