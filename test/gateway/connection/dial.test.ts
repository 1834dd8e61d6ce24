import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { serverEndpoint } from "../../../src/gateway/connection/server.js";

/** A stand-in for a server that misbehaves. It answers a connection's nth message with `reply(n)`. */
async function standIn(reply: (turn: number, socket: Socket) => Buffer | string | undefined) {
  const heard: Buffer[] = [];
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    let turn = 0;
    sockets.push(socket.on("error", () => {}));
    socket.on("data", (bytes) => {
      heard.push(bytes);
      const answer = reply(turn++, socket);
      if (answer) socket.write(answer);
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const base = `host=127.0.0.1 port=${(server.address() as AddressInfo).port} user=app password=secret`;
  return {
    sockets,
    heard: () => Buffer.concat(heard).toString(),
    open: async (more = "", signal?: AbortSignal) =>
      (await serverEndpoint(`${base} ${more}`, { HOME: process.env.PGTALK_HOME })).open(signal),
  };
}

function authentication(kind: number, rest = "") {
  return Buffer.concat([Buffer.from([82, 0, 0, 0, 8 + rest.length, 0, 0, 0, kind]), Buffer.from(rest)]);
}
const WELCOME = Buffer.concat([authentication(0), Buffer.from("K\0\0\0\x0c\0\0\0\x01\0\0\0\x02Z\0\0\0\x05I")]);

test.each([
  ["before it answers", "", undefined],
  ["in the TLS handshake", "", "S"],
  ["at the login", "sslmode=disable", undefined],
])("a server that falls silent %s is given up after connect_timeout", async (_, more, first) => {
  const server = await standIn((turn) => (turn === 0 ? first : undefined));
  await expect(server.open(`connect_timeout=1 ${more}`)).rejects.toMatchObject({ code: "connect_timeout" });
  await expect.poll(() => server.sockets.every((socket) => socket.closed), { timeout: 60_000 }).toBe(true);
});

test("an abort ends the wait with the signal's reason", async () => {
  const controller = new AbortController();
  const server = await standIn(() => void controller.abort("enough"));
  await expect(server.open("connect_timeout=0", controller.signal)).rejects.toBe("enough");
});

test.each(["", "sslmode=disable"])("a server that hangs up is unreachable (%j)", async (more) => {
  const server = await standIn((_, socket) => void socket.end());
  await expect(server.open(more)).rejects.toMatchObject({ code: "server_unreachable" });
});

test.each(["HTTP/1.1 400 Bad Request\r\n", "Sextra"])("the answer %j is not taken for PostgreSQL's", async (answer) => {
  const server = await standIn(() => answer);
  await expect(server.open()).rejects.toThrow(/does not answer as PostgreSQL/);
});

test("nothing is said to a server without TLS when sslmode demands it", async () => {
  const server = await standIn(() => "N");
  await expect(server.open("sslmode=require")).rejects.toThrow(/does not offer TLS/);
  expect(server.heard()).not.toContain("app");
});

test.each(["channel_binding=require", "require_auth=scram-sha-256"])(
  "%s holds back a cleartext password",
  async (more) => {
    const server = await standIn((turn) => (turn === 0 ? authentication(3) : WELCOME));
    await expect(server.open(`sslmode=disable ${more}`)).rejects.toMatchObject({ code: "login_failed" });
    expect(server.heard()).not.toContain("secret");
  },
);

test("a server that skips its half of SCRAM is refused", async () => {
  const server = await standIn((turn) => (turn === 0 ? authentication(10, "SCRAM-SHA-256\0\0") : WELCOME));
  await expect(server.open("sslmode=disable")).rejects.toThrow(/did not prove/);
});

test("a server that asks for Kerberos is refused with advice", async () => {
  const server = await standIn(() => authentication(7));
  await expect(server.open("sslmode=disable")).rejects.toThrow(/Kerberos/);
});

test("a cancel that the server never acknowledges still returns", async () => {
  const server = await standIn((_, socket) => (socket === server.sockets[0] ? WELCOME : undefined));
  const link = await server.open("sslmode=disable");
  await link.cancel();
  expect(server.heard()).toContain("\x16.\0\0\0\x01\0\0\0\x02");
});
