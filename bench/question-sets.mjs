// What the benchmarks of right answers share: the question sets, and a model that stands by one statement.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { readSet } from "../dist/eval/cases.js";
import { connect } from "../dist/gateway/database.js";
import { withDatabase } from "./harness.mjs";

/** Gives `work` each database of these sets in turn, with its conversations. */
export async function eachDatabase(server, folders, work) {
  for (const folder of folders) {
    const { conversations, scripts } = await readSet(folder);
    for (const [name, path] of scripts) {
      const own = conversations.filter(([first]) => first.database === name);
      await withDatabase(server, [readFileSync(path, "utf8")], async (url) => {
        const db = await connect(url);
        await work({ set: basename(folder), url, db, conversations: own }).finally(() => db.close());
      });
    }
  }
}

/**
 * A model that writes `script.sql` whatever it is told, and then says `script.says`. With no `sql` it declines. The
 * options for it are `withTools` and `withoutTools`.
 */
export async function stubbornModel() {
  const script = { sql: undefined, says: undefined };
  const server = createServer(async (request, response) => {
    const { model, tools, messages } = await json(request);
    if (model === "plain" && tools) {
      response.writeHead(400, { "content-type": "application/json" });
      return response.end(JSON.stringify({ error: { message: "this model does not support tools" } }));
    }
    const { sql, says = "Here it is." } = script;
    const call = { index: 0, id: "call", function: { name: "run_query", arguments: JSON.stringify({ sql }) } };
    let delta = { content: `\`\`\`sql\n${sql}\n\`\`\`` };
    if (!sql) delta = { content: "The database cannot answer this." };
    else if (messages.some(({ role, content }) => role === "tool" || /^Result:/.test(content)))
      delta = { content: says };
    else if (tools) delta = { tool_calls: [call] };
    const choice = { index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const options = { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, contextTokens: 128_000 };
  return { script, withTools: { ...options, model: "tools" }, withoutTools: { ...options, model: "plain" } };
}

export function asked({ question, hint }) {
  return hint ? `${question}\n${hint}` : question;
}
