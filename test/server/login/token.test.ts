import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { hostname } from "node:os";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loginOptions } from "../../../src/cli/commands/login-flags.js";
import { runProgram } from "../../../src/cli/program.js";
import { clientAddress } from "../../../src/server/address.js";
import { hostCheck } from "../../../src/server/guards.js";
import { Attempts } from "../../../src/server/login/attempts.js";
import { EndedLogins } from "../../../src/server/login/ended.js";
import { keyFor, openSecret } from "../../../src/server/login/secret.js";
import { Tokens } from "../../../src/server/login/tokens.js";
import type { Documents } from "../../../src/store/documents.js";
import { skipAhead } from "../../support/clock.js";
import { testServer } from "../../support/serve.js";
import { freshDatabase, lacksServer, serverUrl } from "../../support/server.js";

describe.skipIf(lacksServer())("the token login and the guards", async () => {
  if (!serverUrl) return it("needs a server");
  const url = await freshDatabase("");
  const [one, two] = await Promise.all([
    testServer(url, { store: url, allowEdits: true }),
    testServer(url, { store: url, publicUrl: "https://pgtalk.invalid" }),
  ]);
  const codeOf = async (server, token?: string) => (await server.as(token).get("/api/me")).body.error?.code;

  /** `fetch` does not let a caller set Host. */
  async function statusWith(server, headers: object, path = "/api/login") {
    const [response] = await once(
      request(server.url + path, { headers: { ...headers }, agent: false }).end(),
      "response",
    );
    return response.resume().statusCode;
  }

  it("answers 401 on every route of the API but the login's own", async () => {
    const { paths } = (await one.get("/api/openapi.json")).body;
    const open: string[] = [];
    for (const [path, methods] of Object.entries<object>(paths)) {
      for (const method of Object.keys(methods)) {
        const { status } = await one.as()[method](path.replaceAll(/[{}]/g, ""));
        if (status !== 401) open.push(`${method} ${path}`);
      }
    }
    expect(Object.keys(paths)).toContain("/api/sql");
    expect(open.sort()).toEqual(["get /api/login", "get /healthz", "post /api/login"]);
    expect((await one.as().post("/api/login", { user: "owner", password: "" })).status).toBe(401);
  });

  it("accepts a token in every process on the store, and nowhere else", async () => {
    expect(two.link).toBe(`https://pgtalk.invalid/#token=${two.token}`);
    expect([await codeOf(two, one.token), await codeOf(one, two.token)]).toEqual([undefined, undefined]);
    const others = [
      testServer(url),
      testServer(serverUrl, { store: url }),
      testServer(url, { store: url, login: "postgres" }),
    ];
    for (const other of await Promise.all(others)) expect(await codeOf(other, one.token)).toBe("login_required");
  });

  it("refuses a token that differs by as little as its last bit", async () => {
    const token = one.token ?? "";
    const next = (text: string) => text.slice(0, -1) + String.fromCharCode(text.charCodeAt(text.length - 1) + 1);
    for (const altered of [next(token), `${token}=`, token.slice(0, -1), token.replace("..", ".AA."), "a.b.c.d.e"]) {
      expect(await codeOf(one, altered)).toBe("login_required");
    }
    expect((await one.as().get(`/api/me?token=${token}`)).status).toBe(401);
  });

  it("refuses another site's Host and Origin", async () => {
    const { host, port } = new URL(one.url);
    for (const name of [
      "other.invalid",
      "localhost.other.invalid",
      "127.0.0.1.other.invalid",
      "192.0.2.1",
      "pgtalk.invalid",
    ]) {
      expect(await statusWith(one, { host: name })).toBe(403);
    }
    for (const origin of ["https://other.invalid", "null", "http://127.0.0.1:1", `http://${host}.other.invalid`]) {
      expect(await statusWith(one, { origin })).toBe(403);
    }
    expect(await statusWith(one, { host: "other.invalid" }, "/")).toBe(403);
    expect(await statusWith(one, { host: "other.invalid" }, "/healthz")).toBe(200);
    for (const [path, status] of Object.entries({ "/healthz": 200, "/api/login": 403 })) {
      const socket = connect(Number(port), "127.0.0.1");
      socket.write(`GET ${path} HTTP/1.0\r\n\r\n`);
      expect(await text(socket)).toContain(`HTTP/1.1 ${status}`);
    }
    expect(await statusWith(one, { host: "localhost:8080", origin: "http://localhost:8080" })).toBe(200);
    for (const name of [host, "pgtalk.invalid"]) {
      expect(await statusWith(two, { host: name, origin: "https://pgtalk.invalid" })).toBe(200);
    }
  });

  it("restrains the browser on every reply, an error too", async () => {
    for (const { headers } of [await one.get("/api/me"), await one.as().get("/api/me"), await one.get("/api/none")]) {
      expect(Object.fromEntries(headers)).toMatchObject({
        "content-security-policy": expect.stringMatching(/^default-src 'none'(?!.*unsafe).*frame-ancestors 'none'/),
        "x-content-type-options": "nosniff",
        "referrer-policy": "no-referrer",
        "cache-control": "no-store",
      });
    }
  });

  it("lets the operator end a person's logins, or everyone's", async () => {
    const told = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => told.mockRestore());
    const logout = async (...words: string[]) => {
      const status = await runProgram(["logout", ...words, "--db-url", url, "--store", url], AbortSignal.any([]));
      skipAhead(1001);
      return status;
    };
    expect([await logout(), await logout("someone"), await codeOf(two, one.token)]).toEqual([2, 0, undefined]);
    expect([await logout("Owner"), await codeOf(two, one.token)]).toEqual([0, "login_ended"]);
    const later = await testServer(url, { store: url, loginLifeMs: 600_000 });
    expect(await codeOf(one, later.token)).toBeUndefined();
    expect([await logout("--all"), await codeOf(one, later.token)]).toEqual([0, "login_ended"]);
    skipAhead(600_000);
    expect((await later.get("/api/me")).body.error.message).toMatch(/has expired.*restart prints a new one/);
  });
});

it("on every address, answers to any IP address and to the machine's name, and still to no other name", () => {
  const hosts = ["192.0.2.1:7432", "[2001:db8::1]:7432", hostname().toLowerCase(), "localhost", "other.invalid", ""];
  expect(hosts.filter(hostCheck({ host: "0.0.0.0" }))).toEqual(hosts.slice(0, 4));
});

/** Documents in memory, by kind, scope and name. */
function documentsIn(held = new Map<string, unknown>()) {
  const id = ({ kind, scope, name }) => `${kind}/${scope}/${name}`;
  const get = async (key) => held.get(id(key));
  const update = async (key, change) => held.set(id(key), change(held.get(id(key)))).get(id(key));
  return { shared: true, get, update, put: (key, value) => update(key, () => value) } as unknown as Documents;
}

it("limits guesses at one account and from one address, but not where a person is known", async () => {
  const attempts = new Attempts(documentsIn(), keyFor("secret"));
  const attempt = (account: string, address: string, outcome?: string) =>
    attempts.make({ account, address, run: async () => outcome }).then(
      (got) => got ?? 401,
      (error) => error.status,
    );
  const times = (count: number, make: (at: number) => unknown) =>
    Promise.all(Array.from({ length: count }, (_, at) => make(at)));

  expect(new Set(await times(200, (at) => attempt(`clerk ${at % 100}`, "office", "in")))).toEqual(new Set(["in"]));
  expect((await times(40, (at) => attempt("clerk 0", `outside ${at}`))).filter((got) => got === 401)).toHaveLength(30);
  expect((await times(60, (at) => attempt(`guess ${at}`, "office"))).filter((got) => got === 401)).toHaveLength(50);
  expect([await attempt("clerk 0", "home", "in"), await attempt("newcomer", "office", "in")]).toEqual([429, 429]);
  expect([await attempt("clerk 0", "office", "in"), await attempt("newcomer", "home", "in")]).toEqual(["in", "in"]);
});

it("keeps the list of ended logins short, and forgets none", async () => {
  const held = new Map();
  const ended = new EndedLogins(documentsIn(held), "shop");
  const issued = (at: number, person = "busy") => ({
    login: `${at}`,
    person,
    name: person,
    issuedAt: at,
    expiresAt: 9e12,
  });
  for (let at = 0; at < 300; at++) await ended.endOne(issued(at));
  for (let at = 0; at < 300; at++) expect(await ended.has(issued(at))).toBe(true);
  expect([await ended.has(issued(300)), await ended.has(issued(0, "other"))]).toEqual([false, false]);
  expect([...held.values()][0]).toHaveLength(201);
});

it("opens the tokens and the records of format 1", async () => {
  const sample = JSON.parse(readFileSync("test/fixtures/formats/logins-1.json", "utf8"));
  const documents = documentsIn(new Map(Object.entries(sample.documents)));
  const secret = await openSecret(undefined, documents);
  const ended = new EndedLogins(documents, "db:5432/shop");
  const tokens = new Tokens({ key: keyFor(secret, "token 1"), lifeMs: 0, advice: "", ended });
  expect(await tokens.read(`Bearer ${sample.good}`)).toMatchObject({ person: "role:analyst", password: "sample" });
  await expect(tokens.read(`Bearer ${sample.ended}`)).rejects.toMatchObject({ code: "login_ended" });
  const attempt = new Attempts(documents, keyFor(secret, "attempts")).make({
    address: "192.0.2.1",
    run: async () => 1,
  });
  await expect(attempt).rejects.toMatchObject({ status: 429 });
});

it.each([
  [0, "203.0.113.9", "192.0.2.1"],
  [1, undefined, "192.0.2.1"],
  [1, "made up, 203.0.113.9", "203.0.113.9"],
  [2, "198.51.100.1, 203.0.113.9:4711, 192.0.2.2", "203.0.113.9"],
  [1, "[2001:DB8::5:6:7:8]:4711", "2001:db8:0:0::/64"],
  [1, "2001:db8::4:5:6:7:8", "2001:db8:0:4::/64"],
])("behind %i proxies, takes %j to come from %s", (proxies, forwarded, address) => {
  const incoming: any = { headers: { "x-forwarded-for": forwarded }, socket: { remoteAddress: "::ffff:192.0.2.1" } };
  expect(clientAddress(incoming, proxies)).toBe(address);
});

it("reads the flags of the logins, and refuses what would be ignored", async () => {
  const oidc = { oidcIssuer: "https://id.invalid", oidcClientId: "pgtalk" };
  const flags = {
    ...oidc,
    oidcRole: ["analyst:https://x.invalid/groups=cn=data,ou=teams"],
    oidcSet: ["app.id=account"],
  };
  expect(
    loginOptions({ ...flags, loginLife: "30m", publicUrl: "https://Pgtalk.invalid:443/" }, "oidc", undefined),
  ).toMatchObject({
    loginLifeMs: 1_800_000,
    publicUrl: "https://pgtalk.invalid",
    oidc: {
      scope: "openid profile email",
      roles: [{ role: "analyst", claim: "https://x.invalid/groups", value: "cn=data,ou=teams" }],
      settings: { "app.id": "account" },
    },
  });
  expect(() => loginOptions(oidc, "oidc", undefined)).toThrow("needs --oidc-role");
  expect(() => loginOptions(oidc, "token", undefined)).toThrow("--oidc-issuer is for --login oidc");
  expect(() => loginOptions({}, "postgres", "analyst")).toThrow("Remove --role");
  expect(() => loginOptions({ loginLife: "12" }, "token", undefined)).toThrow("--login-life must be");
  expect(() => loginOptions({ publicUrl: "https://x.invalid/pgtalk" }, "token", undefined)).toThrow("no path");
  await expect(openSecret("short", documentsIn())).rejects.toThrow("at least 32");
});
