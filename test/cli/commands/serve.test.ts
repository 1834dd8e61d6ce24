import { once } from "node:events";
import { describe, expect, it, vi } from "vitest";
import { clientOf } from "../../support/serve.js";
import { freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

describe.skipIf(lacksServer())("pgtalk serve", () => {
  it("prints one line once it listens, and on SIGTERM finishes its answer and exits with 0", async () => {
    let release = (_: string) => {};
    const held = new Promise<string>((resolve) => (release = resolve));
    const user = await newUser(await freshDatabase("SELECT"), () => held);
    const { child, ended } = user.start(["serve", "--json", "--port", "0"]);
    const line = String(await once(child.stdout, "data"));
    const { url, token, link } = JSON.parse(line);
    expect(link).toBe(`${url}/#token=${token}`);

    const asking = clientOf(url, token).post("/api/ask", { question: "Hello?" });
    await vi.waitUntil(() => user.model.requests.length > 0, 60_000);
    child.kill("SIGTERM");
    await vi.waitUntil(() => fetch(`${url}/healthz`).then(() => false, Boolean), 60_000);
    release("Hello.");
    expect((await asking).body.answer).toBe("Hello.");
    const { status, stdout, stderr } = await ended;
    expect({ status, stdout }).toEqual({ status: 0, stdout: line });
    expect(JSON.parse(stderr.split("\n").find((entry) => entry.includes("/api/ask")) ?? "").status).toBe(200);
  });
});
