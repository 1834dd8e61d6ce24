/** Gives `role` to a person whose `claim` is, or lists, `value`. */
export interface RoleRule {
  role: string;
  claim: string;
  value: string;
}

/** How what the provider says of a person becomes their rights. */
export interface ClaimMapping {
  /** The first that matches decides. */
  roles: RoleRule[];
  /** By setting, the claim that gives its value. */
  settings: Record<string, string>;
}

export type Claims = Record<string, unknown>;

/** A role and every setting, or else why the person gets none. A problem names claims, and quotes no value. */
export function mapClaims(
  claims: Claims,
  { roles, settings }: ClaimMapping,
): { role: string; settings: Record<string, string> } | { problem: string } {
  const rule = roles.find(({ claim, value }) => [claimAt(claims, claim)].flat().map(textOf).includes(value));
  if (!rule) return { problem: `no --oidc-role matches their claims (${Object.keys(claims).sort().join(", ")})` };
  const values: Record<string, string> = {};
  for (const [setting, claim] of Object.entries(settings)) {
    const value = textOf(claimAt(claims, claim));
    if (value === undefined) return { problem: `they have no single value of the claim ${claim}, for ${setting}` };
    values[setting] = value;
  }
  return { role: rule.role, settings: values };
}

/** For showing, and for `pgtalk logout`. It never decides who someone is. */
export function nameIn(claims: Claims): string {
  const email = claims.email_verified === false ? undefined : claims.email;
  return [email, claims.preferred_username, claims.name].map(textOf).find(Boolean) ?? String(claims.sub);
}

/** A claim's own name may hold dots, as a URL does. Otherwise they lead into it: `realm_access.roles`. */
function claimAt(claims: Claims, name: string): unknown {
  // Many providers let a person enter any address.
  if (name === "email" && String(claims.email_verified) !== "true") return undefined;
  const field = (within: unknown, key: string): unknown =>
    typeof within === "object" && within !== null && Object.hasOwn(within, key) ? Reflect.get(within, key) : undefined;
  return field(claims, name) ?? name.split(".").reduce<unknown>(field, claims);
}

/** A number past 2^53 has lost digits in JSON, and could be another tenant's id. */
function textOf(value: unknown): string | undefined {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return String(value);
  return typeof value === "string" && value !== "" && value.isWellFormed() && !value.includes("\0") ? value : undefined;
}
