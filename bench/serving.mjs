// What the server's benchmarks share: a server in a process of its own, and a light client.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { home, startNode } from "./harness.mjs";

const TELL_MEMORY = join(home, "tell-memory.cjs");
writeFileSync(
  TELL_MEMORY,
  'process.on("message", () => (gc(), process.send(process.memoryUsage()))); process.channel.unref();',
);

/** Runs a server that prints `{url, token}`. `work` gets those, and `memory()`, which is read after a collection. */
export async function withServer(args, work) {
  const child = startNode(["--expose-gc", "--require", TELL_MEMORY, ...args], ["ignore", "pipe", "pipe", "ipc"]);
  let log = "";
  child.stderr.on("data", (piece) => {
    log = (log + piece).slice(-2000);
  });
  const closed = once(child, "exit").catch(() => {});
  try {
    const [line] = (await Promise.race([once(createInterface(child.stdout), "line"), closed])) ?? [];
    const started = typeof line === "string" && JSON.parse(line);
    if (!started?.url) throw new Error(`The server did not start: ${line}\n${log}`);
    const memory = async () => {
      child.send("memory");
      return (await once(child, "message"))[0];
    };
    return await work({ ...started, memory });
  } finally {
    child.kill();
    await closed;
  }
}

const agent = new Agent({ keepAlive: true });

/** Gives the JSON of a 200, and throws on any other. fetch is so slow that it would hide the difference between servers. */
export function post({ url, token = "" }, path, body) {
  return new Promise((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const sending = request(url + path, { method: "POST", agent, headers }, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (piece) => {
        text += piece;
      });
      response.on("error", reject).on("end", () => {
        if (response.statusCode === 200) resolve(JSON.parse(text));
        else reject(new Error(`${response.statusCode} ${text}`));
      });
    });
    sending.on("error", reject).end(JSON.stringify(body));
  });
}
