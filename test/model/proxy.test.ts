import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished, vi } from "vitest";
import { listFiles } from "../../src/model/local/hub.js";
import { openModel } from "../../src/model/open.js";
import { proxiedFetch, proxyFor } from "../../src/model/proxy.js";
import { sendEvents, sendJson } from "../support/model-server.js";
import { failure, question, serve } from "./fixtures.js";

// Each proxy here answers by itself, and the names under .test are never looked up.

it.each([
  [{ HTTPS_PROXY: "http://proxy.test:3128" }, "https://llm.corp.test", "http://proxy.test:3128/"],
  [{ https_proxy: "proxy.test:3128" }, "https://llm.corp.test:8443", "http://proxy.test:3128/"],
  [{ HTTPS_PROXY: "https://proxy.test" }, "https://192.0.2.1", "https://proxy.test/"],
  [{ HTTPS_PROXY: "http://proxy.test" }, "http://llm.corp.test", undefined],
  [{ HTTPS_PROXY: "http://proxy.test", NO_PROXY: "a.test, corp.test" }, "https://llm.corp.test", undefined],
  [{ HTTPS_PROXY: "http://proxy.test", no_proxy: ".corp.test" }, "https://llm.corp.test", undefined],
  [{ HTTPS_PROXY: "http://proxy.test", NO_PROXY: "corp.test" }, "https://notcorp.test", "http://proxy.test/"],
  [{ HTTP_PROXY: "http://proxy.test" }, "http://localhost:11434", undefined],
  [{ ALL_PROXY: "socks5://proxy.test" }, "https://llm.corp.test", undefined],
])("with %j, %s goes through %s", (variables, address, proxy) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  expect(proxyFor(new URL(address))?.href).toBe(proxy);
});

it("streams a reply and lists the hub's files through HTTP_PROXY, with its password", async () => {
  const { url, seen } = await serve(
    (response) => sendEvents(response, [{ choices: [{ delta: { content: "Hi" } }] }, "[DONE]"]),
    (response) => sendJson(response, 200, [{ type: "file", path: "m.gguf", size: 1 }]),
  );
  vi.stubEnv("HTTP_PROXY", url.replace("//", "//me:pass@"));
  vi.stubEnv("HF_ENDPOINT", "http://hub.test");
  expect((await (await openModel({ baseUrl: "http://llm.test/v1" })).reply(question)).text).toBe("Hi");
  expect(await listFiles("a/b", /^$/, {})).toHaveLength(1);
  expect(seen).toMatchObject([
    { path: "http://llm.test/v1/chat/completions", headers: { "proxy-authorization": `Basic ${btoa("me:pass")}` } },
    { path: "http://hub.test/api/models/a/b/tree/main" },
  ]);
});

async function startTunnelProxy(answer: string) {
  const asked: unknown[] = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.end(answer);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  vi.stubEnv("HTTPS_PROXY", `http://me:topsecret@127.0.0.1:${(proxy.address() as any).port}`);
  return asked;
}

it("asks only once for a tunnel from a proxy that hangs up", async () => {
  const asked = await startTunnelProxy("");
  expect((await failure(proxiedFetch("https://llm.test"))).cause.code).toBe("ECONNRESET");
  expect(asked).toHaveLength(1);
});

it.each([{}, { api: "responses" }, { provider: "anthropic" }] as const)(
  "asks HTTPS_PROXY for a tunnel with %j, and says that it refused",
  async (options) => {
    const asked = await startTunnelProxy("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    const model = await openModel({ ...options, baseUrl: "https://llm.test/v1", apiKey: "key" });
    const error = await failure(model.reply(question));
    expect(error).toMatchObject({
      code: "model_unreachable",
      message: expect.stringContaining("proxy answered HTTP 407"),
    });
    expect(error.message).not.toContain("topsecret");
    expect(asked).toEqual(["llm.test:443"]);
  },
);
