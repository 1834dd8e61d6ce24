import { assignments, countFrom, type Kind, text, webAddress } from "../../config/kinds.js";
import { UsageError } from "../../errors.js";
import type { RoleRule } from "../../server/login/claims.js";
import { LONGEST_LIFE_MS } from "../../server/login/ended.js";
import type { LoginOptions, OidcOptions, ServerOptions } from "../../server/options.js";

/** The flags of `pgtalk serve` that say who gets in. */
export interface LoginFlags {
  loginLife?: string;
  publicUrl?: string;
  proxies?: string;
  maxConnections?: string;
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcScope?: string;
  oidcRole?: string[];
  oidcSet?: string[];
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

const life: Kind<number> = {
  expects: "a time from 1s to 365d, such as 30m, 12h or 7d",
  read(given) {
    const [, count, unit = ""] = /^(\d+)([smhd])$/.exec(String(given)) ?? [];
    return countFrom(1000, LONGEST_LIFE_MS).read(Number(count) * (UNIT_MS[unit] ?? 0));
  },
};

const origin: Kind<string> = {
  expects: "an address with no path, such as https://pgtalk.example.com",
  read(given) {
    const url = webAddress.read(given) === undefined ? undefined : new URL(String(given));
    return url?.href === `${url?.origin}/` ? url.origin : undefined;
  },
};

/** A claim's name may be a URL, and its value a distinguished name, so only the first : and the next = part them. */
const roleRules: Kind<RoleRule[]> = {
  expects: "ROLE:CLAIM=VALUE, such as analyst:groups=data-team",
  read(given) {
    const matches = [given].flat().map((rule) => /^([^:=]+):([^=]+)=(.+)$/.exec(String(rule)));
    if (!matches.every((match) => match !== null)) return undefined;
    return matches.map(([, role = "", claim = "", value = ""]) => ({ role, claim, value }));
  },
};

const settingClaims: Kind<Record<string, string>> = {
  expects: "SETTING=CLAIM, such as app.account_id=account",
  read(given) {
    const claims = assignments.read(given);
    return claims && Object.values(claims).every(Boolean) ? claims : undefined;
  },
};

/** `role` is the one that the settings name for everyone. */
export function loginOptions(flags: LoginFlags, login: ServerOptions["login"], role: string | undefined): LoginOptions {
  for (const name of Object.keys(flags)) {
    const needed = name.startsWith("oidc") ? "oidc" : name === "maxConnections" ? "postgres" : login;
    if (needed !== login) refuse(`${flagOf(name)} is for --login ${needed}.`);
  }
  if (role !== undefined && login !== "token") {
    refuse(`With --login ${login} each person has a role of their own. Remove --role, or the setting that gives it.`);
  }
  return {
    loginLifeMs: optional(flags, "loginLife", life),
    publicUrl: optional(flags, "publicUrl", origin),
    proxies: optional(flags, "proxies", countFrom(0, 10)),
    maxConnections: optional(flags, "maxConnections", countFrom(1, 10_000)),
    secret: text.read(process.env.PGTALK_SECRET),
    oidc: login === "oidc" ? oidcOptions(flags) : undefined,
  };
}

function oidcOptions(flags: LoginFlags): OidcOptions {
  const required = <T>(name: keyof LoginFlags, kind: Kind<T>): T =>
    optional(flags, name, kind) ?? refuse(`--login oidc needs ${flagOf(name)}: ${kind.expects}.`);
  const scopes = (optional(flags, "oidcScope", text) ?? "profile email").split(/[\s,]+/);
  return {
    issuer: required("oidcIssuer", webAddress),
    clientId: required("oidcClientId", { ...text, expects: "the id that the provider gave pgtalk" }),
    clientSecret: text.read(process.env.PGTALK_OIDC_CLIENT_SECRET),
    scope: [...new Set(["openid", ...scopes])].join(" "),
    roles: required("oidcRole", roleRules),
    settings: optional(flags, "oidcSet", settingClaims) ?? {},
  };
}

function optional<T>(flags: LoginFlags, name: keyof LoginFlags, kind: Kind<T>): T | undefined {
  if (flags[name] === undefined) return undefined;
  return kind.read(flags[name]) ?? refuse(`${flagOf(name)} must be ${kind.expects}.`);
}

function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

function refuse(message: string): never {
  throw new UsageError("wrong_usage", message);
}
