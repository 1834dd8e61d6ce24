import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { mapClaims } from "../../../src/server/login/claims.js";
import { skipAhead } from "../../support/clock.js";
import { CLIENT, startProvider } from "../../support/oidc-provider.js";
import { testServer } from "../../support/serve.js";
import { direct, freshDatabase, lacksServer, serverUrl } from "../../support/server.js";

const PUBLIC = "https://pgtalk.invalid";
const role = `pgtalk_desk_${randomBytes(4).toString("hex")}`;

describe.skipIf(lacksServer())("the oidc login", async () => {
  if (!serverUrl) return it("needs a server");
  const url = await freshDatabase(`
    CREATE ROLE ${role};
    CREATE TABLE notes (desk text);
    INSERT INTO notes VALUES ('north'), ('south');
    ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON notes USING (desk = current_setting('app.desk', true));
    GRANT SELECT ON notes TO ${role}`);
  const email = { email: "support@example.com", email_verified: true };
  const provider = await startProvider(`${PUBLIC}/api/login/callback`, {
    north: { ...email, groups: ["staff", "support"], desk: "north" },
    south: { ...email, groups: "support", desk: "south" },
    outsider: { groups: ["staff"], desk: "north" },
    deskless: { groups: ["support"] },
  });
  afterAll(async () => {
    await provider.close();
    await direct(url, `DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });
  const oidc = {
    ...CLIENT,
    issuer: provider.issuer,
    scope: "openid profile email",
    roles: [{ role, claim: "groups", value: "support" }],
    settings: { "app.desk": "desk" },
  };
  const serve = (changes = {}) =>
    testServer(url, { login: "oidc", store: url, publicUrl: PUBLIC, oidc: { ...oidc, ...changes } });
  const [one, two] = [await serve(), await serve()];

  async function begin(returnTo = "/") {
    const path = `/api/login/oidc?${new URLSearchParams({ return: returnTo })}`;
    const { headers } = await one.as().get(path, undefined, { redirect: "manual" });
    return { address: headers.get("location") ?? "", cookie: headers.get("set-cookie") ?? "" };
  }
  /** Gives where the browser is sent. The login began in one process, and ends in another. */
  async function finish(back: URL, cookie: string, server = two) {
    const init = { redirect: "manual", headers: { cookie: cookie.split(";")[0] } } as const;
    return (await server.as().get(back.pathname + back.search, undefined, init)).headers.get("location") ?? "";
  }
  async function logIn(account: string, returnTo?: string, server = two) {
    const { address, cookie } = await begin(returnTo);
    return finish(await provider.authorize(address, account), cookie, server);
  }

  it("gives each subject the role and settings of their claims", async () => {
    for (const desk of ["north", "south"]) {
      const [path, token] = (await logIn(desk, "/reports/Sales%20by%20day?day=1")).split("#token=");
      expect(path).toBe("/reports/Sales%20by%20day?day=1");
      const { body } = await one.as(token).post("/api/sql", { sql: "SELECT current_user, desk FROM notes" });
      expect(body.rows).toEqual([[role, desk]]);
      const me = { id: `oidc:${provider.issuer}#${desk}`, name: email.email };
      expect((await one.as(token).get("/api/me")).body).toMatchObject(me);
    }
  });

  it("lets in nobody who lacks a role or a claim", async () => {
    expect(await logIn("outsider")).toBe("/#login-error=not_allowed");
    expect(await logIn("deskless")).toBe("/#login-error=not_allowed");
    expect(await logIn("cancel")).toBe("/#login-error=denied");
    expect(two.log.join()).toMatch(/outsider: no --oidc-role matches.*deskless: .* the claim desk/);
  });

  it("finishes a login once, and only in the browser that began it", async () => {
    const [own, other] = [await begin(), await begin()];
    expect(own.cookie).toMatch(/^__Host-.*HttpOnly; Secure; SameSite=Lax/);
    const back = await provider.authorize(own.address, "north");
    for (const cookie of ["", other.cookie]) expect(await finish(back, cookie)).toBe("/#login-error=interrupted");
    expect(await finish(back, own.cookie)).toMatch(/^\/#token=/);
    expect(await finish(back, own.cookie)).toBe("/#login-error=provider_failed");
    expect((await one.as(own.cookie.split(/[=;]/)[1]).get("/api/me")).status).toBe(401);
    expect(two.log.join()).not.toContain(back.searchParams.get("code"));
  });

  it.each(["nonce", "code_challenge"])("refuses a code that was issued for another %s", async (parameter) => {
    const { address, cookie } = await begin();
    const altered = new URL(address);
    expect(altered.searchParams.get(parameter)).toHaveLength(43);
    altered.searchParams.set(parameter, "x".repeat(43));
    expect(await finish(await provider.authorize(altered.href, "north"), cookie)).toBe("/#login-error=provider_failed");
  });

  it("returns to none but its own pages", async () => {
    const elsewhere = ["//other.invalid", "/\\other.invalid", "/.//other.invalid", "https://other.invalid/chats"];
    for (const returnTo of [...elsewhere, "/\t/other.invalid", "/api/login/oidc", "/%61pi/login/oidc", "http://"]) {
      const { address, cookie } = await begin(returnTo);
      const state = new URL(address).searchParams.get("state");
      const back = new URL(`${PUBLIC}/api/login/callback?error=access_denied&state=${state}`);
      expect(await finish(back, cookie)).toBe("/#login-error=denied");
    }
  });

  it("ends logins when the rules change, and says when the client's secret is wrong", async () => {
    const token = (await logIn("north")).split("=")[1];
    expect((await (await serve({ settings: {} })).as(token).get("/api/me")).status).toBe(401);
    const server = await serve({ clientSecret: "not the secret" });
    expect(await logIn("north", "/", server)).toBe("/#login-error=provider_failed");
    expect(server.log.join()).toMatch(/invalid_client/);
    expect(server.log.join()).not.toMatch(/the secret/);
  });

  it("does not start on rules or a provider that cannot work", async () => {
    const roles = [{ ...oidc.roles[0], role: `${role}_missing` }];
    await expect(serve({ roles })).rejects.toThrow(/does not exist.*--oidc-role/);
    await expect(serve({ settings: { role: "desk" } })).rejects.toThrow(/not one of the settings/);
    await expect(serve({ issuer: `${provider.issuer}/other` })).rejects.toThrow(/404.*--oidc-issuer/);
    await expect(serve({ issuer: "http://provider.invalid" })).rejects.toThrow(/must start with https/);
  });

  it("reaches the provider through HTTPS_PROXY", async () => {
    const asked: unknown[] = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      asked.push(url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => {
      vi.unstubAllEnvs();
      proxy.close();
    });
    vi.stubEnv("https_proxy", `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
    await expect(serve({ issuer: "https://id.invalid" })).rejects.toMatchObject({ code: "provider_failed" });
    expect(asked).toEqual(["id.invalid:443"]);
  });

  it("stops asking the provider about made-up codes", async () => {
    skipAhead(10 * 60_000);
    const { address, cookie } = await begin();
    const back = await provider.authorize(address, "north");
    back.searchParams.set("code", "made-up");
    const replies = await Promise.all(Array.from({ length: 51 }, () => finish(back, cookie)));
    expect(replies.filter((reply) => reply.endsWith("too_many_logins"))).toHaveLength(1);
  });

  it("gives a login a quarter of an hour to finish", async () => {
    const { address, cookie } = await begin();
    const back = await provider.authorize(address, "north");
    skipAhead(15 * 60_000);
    expect(await finish(back, cookie)).toBe("/#login-error=interrupted");
  });
});

it.each([
  ["realm.roles", { realm: { roles: ["a", "7"] } }, true],
  ["https://example.com/team", { "https://example.com/team": 7 }, true],
  ["email", { email: "7", email_verified: true }, true],
  ["email", { email: "7" }, false],
  ["team", { team: "77" }, false],
  ["team", { team: { 7: 7 } }, false],
  ["team.length", { team: "1234567" }, false],
])("matches the claim %s of %j to 7: %s", (claim, claims, matches) => {
  expect("role" in mapClaims(claims, { roles: [{ role: "analyst", claim, value: "7" }], settings: {} })).toBe(matches);
});

it.each([[2 ** 53], [["1", "2"]], [""], [null]])("takes no setting from the claim %j", (account) => {
  const mapping = { roles: [{ role: "analyst", claim: "sub", value: "1" }], settings: { "app.id": "account" } };
  expect(mapClaims({ sub: "1", account }, mapping)).toEqual({ problem: expect.stringContaining("claim account") });
});
