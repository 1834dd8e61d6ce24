import { SqlExecutionError } from "../errors.js";
import { withoutUser } from "../gateway/connection/connection-string.js";
import type { Gateway } from "../gateway/gateway.js";
import { tenantOf } from "../gateway/scope.js";
import type { Entry } from "./entry.js";

type Identity = Entry["database"];

/** A name or an address can pass to another database; the cluster's identifier and the database's oid cannot. */
export async function identify(gateway: Gateway): Promise<Identity> {
  const read = (system: string): Promise<Omit<Identity, "label">> =>
    gateway.catalogue(
      `SELECT json_build_object('database', json_build_object('system', ${system}, 'oid', oid))::text
       FROM pg_catalog.pg_database WHERE datname = current_database()`,
      "database",
    );
  const found = await read("(SELECT system_identifier::text FROM pg_catalog.pg_control_system())").catch((error) => {
    // Some hosts keep that function from ordinary roles.
    if (error instanceof SqlExecutionError) return read("NULL");
    throw error;
  });
  return { label: gateway.label ?? "", ...found };
}

export function isSameDatabase(one: Identity, other: Identity): boolean {
  const address = ({ label }: Identity): string => withoutUser(label);
  const sameServer = one.system && other.system ? one.system === other.system : address(one) === address(other);
  return sameServer && one.oid === other.oid;
}

/** A digest of the settings that tell tenants of one role apart, if any are given. */
export function tenantIn({ bounds }: Gateway): string | undefined {
  return tenantOf({ ...bounds.scope, role: undefined }) || undefined;
}

/** One tenant is never told of another's edits. Someone who names no tenant sees them all. */
export function isOtherTenants({ tenant }: { tenant?: string | undefined }, gateway: Gateway): boolean {
  return tenant !== undefined && (tenantIn(gateway) ?? tenant) !== tenant;
}

/** The role that statements run as, and the one that has logged in. */
export interface Roles {
  role: string;
  login: string;
  isSuperuser: boolean;
}

export function currentRoles(gateway: Gateway): Promise<Roles> {
  const roles = `json_build_object(
    'role', current_user, 'login', session_user, 'isSuperuser', current_setting('is_superuser')::boolean)`;
  return gateway.catalogue(`SELECT json_build_object('roles', ${roles})::text`, "roles");
}

export async function currentRole(gateway: Gateway): Promise<string> {
  return (await currentRoles(gateway)).role;
}
