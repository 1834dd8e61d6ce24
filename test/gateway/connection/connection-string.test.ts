import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  formatConnection,
  parseConnection,
  withoutPassword,
} from "../../../src/gateway/connection/connection-string.js";
import { connectionFromEnv } from "../../../src/gateway/connection/environment.js";
import { serverEndpoint } from "../../../src/gateway/connection/server.js";

const anyText = fc.string({ unit: "grapheme", minLength: 1 }).filter((text) => !text.includes("\0"));
const anyPassword = fc.oneof(anyText, fc.string({ unit: fc.constantFrom(..."a1 @:/?#%&='\\\n"), minLength: 1 }));

/** All that a user could be shown of a connection string that is never opened. */
async function shown(connection: string) {
  const outcome = await serverEndpoint(connection, {}).catch((error) => error);
  return `${inspect(outcome, { depth: null, showHidden: true })} ${withoutPassword(connection)}`;
}

describe("a connection string", () => {
  test.each([
    ["", {}],
    ["shop", { dbname: "shop" }],
    ["postgresql://", {}],
    [" POSTGRES://db/shop\r\n", { host: "db", dbname: "shop" }],
    [
      "postgres://a:p%40ss@db:6432/my%20shop",
      { user: "a", password: "p@ss", host: "db", port: "6432", dbname: "my shop" },
    ],
    ["postgres://a:x#y?z:+@db", { user: "a", password: "x#y?z:+", host: "db" }],
    ["postgres://[::1]:1,db,[fe80::2]:3", { host: "::1,db,fe80::2", port: "1,,3" }],
    ["postgres://%2Frun%2Fpg/shop", { host: "/run/pg", dbname: "shop" }],
    ["postgres://db/shop?host=/run/pg&user=me@corp", { host: "/run/pg", dbname: "shop", user: "me@corp" }],
    ["postgres://db:1?password=a@b", { host: "db", port: "1", password: "a@b" }],
    ["postgres://db?ssl=true&options=-c%20a%3Db+c", { host: "db", sslmode: "require", options: "-c a=b+c" }],
    [
      "host = db\tdbname='my shop' user=o\\'k password=''",
      { host: "db", dbname: "my shop", user: "o'k", password: "" },
    ],
    ["port=1 port=2 password=a://b@c", { port: "2", password: "a://b@c" }],
  ])("%j is read", (connection, parameters) => {
    expect(parseConnection(connection)).toEqual(parameters);
  });

  test.each([
    ["postgres://a:p@ss#w/rd%@db/shop", /percent-encoded/],
    ["postgres://a:12/34@db/shop", /percent-encoded/],
    ["postgres://a:100%@db/shop", /percent-encoded/],
    ["postgres://db/shop?pgbouncer=true&sslmod=require", /"sslmod" is not a connection parameter/],
    ["postgres://db:99999", /port must be/],
    ["mysql://db/shop", /must start with postgresql:/],
    ["host=db password='open", /single quotes/],
    ["host=a,b port=1,2,3", /differ in length/],
    ["hostaddr=db", /must be an IP address/],
    ["sslmode=requre", /sslmode must be one of/],
    ["connect_timeout=soon", /whole number/],
    ["sslrootcert=system sslmode=require", /needs sslmode=verify-full/],
    ["sslnegotiation=direct", /needs sslmode=require/],
    ["require_auth=md5,!none", /require_auth must list/],
    ["gssencmode=require", /does not support gssencmode/],
  ])("%j is refused with the cause", async (connection, message) => {
    await expect(serverEndpoint(connection, {})).rejects.toMatchObject({
      code: "invalid_connection",
      message: expect.stringMatching(message),
    });
  });

  test("carries any password, in a URL or in pairs", () => {
    fc.assert(
      fc.property(anyPassword, (password) => {
        expect(parseConnection(`postgres://a:${encodeURIComponent(password)}@db`).password).toBe(password);
        expect(parseConnection(formatConnection({ password, host: "db" }))).toEqual({ password, host: "db" });
      }),
    );
  });

  test("is labelled by user, servers and database", async () => {
    expect((await serverEndpoint("postgres://a:b@db,[::1]:6432", {})).label).toBe("a@db:5432,[::1]:6432/a");
  });
});

describe("a password", () => {
  const piece = fc.constantFrom("zqx", "31337", "zqx", ..."@:/?#%&=,[] '\\");
  const unescaped = fc.array(piece, { minLength: 1, maxLength: 7 }).map((pieces) => pieces.join(""));

  test.each([
    "postgres://app:…@db:6432/shop?sslmode=require",
    "postgres://app:…@db",
    "postgres://app@db/shop?password=…",
    "postgres://db?sslpassword=…&user=app",
    "host=db password=… dbname=shop",
    "postgresql+psycopg://app:…@db/shop",
    "app:…@db/shop",
    "dbname=postgres://app:…@db/shop",
  ])("is not shown, even in part, when it is left unescaped in %s", async (form) => {
    await fc.assert(
      fc.asyncProperty(unescaped, async (password) => {
        expect(await shown(form.replace("…", password))).not.toMatch(/zqx|31337/);
      }),
      { numRuns: 400 },
    );
  });

  test.each([
    ["postgres://app:secret@db:1/shop?sslmode=require", "postgres://app@db:1/shop?sslmode=require"],
    ["postgres://db/shop?pass%77ord=secret&user=app", "postgres://db/shop?user=app"],
    ["host=db password='a b' dbname='my shop' sslpassword=c", "host=db dbname='my shop'"],
    ["postgres://db/shop", "postgres://db/shop"],
    ["shop", "shop"],
  ])("is taken out of %s, and the rest is kept", (connection, rest) => {
    expect(withoutPassword(connection)).toBe(rest);
  });
});

test("the environment names a connection by DATABASE_URL, else DB_*, else PG*", () => {
  const parts = { DB_HOST: "db", DB_PORT: "", DB_PASSWORD: "it's p@ss#w/rd%", DB_NAME: "shop", PGHOST: "other" };
  expect(connectionFromEnv({ ...parts, DATABASE_URL: "postgres://first" })).toBe("postgres://first");
  expect(parseConnection(connectionFromEnv({ ...parts, DATABASE_URL: "" }) ?? "")).toEqual({
    host: "db",
    password: "it's p@ss#w/rd%",
    dbname: "shop",
  });
  for (const name of ["PGHOST", "PGDATABASE", "PGSERVICE"]) expect(connectionFromEnv({ [name]: "x" })).toBe("");
  expect(connectionFromEnv({ PGUSER: "app", PGPASSWORD: "x" })).toBeUndefined();
});
