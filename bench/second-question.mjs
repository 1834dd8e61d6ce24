// The built-in model's time to the SQL for a second question on Pagila, in a new process, over the first question's.
// With OLDER_RELEASE set to the folder of one that has been built, also the first question's time over that one's.
import { resolve } from "node:path";
import { findWeights } from "../dist/model/local/weights.js";
import { CLI, node, operands, readDump, reportRatio, withDatabase } from "./harness.mjs";

const [server, pagila, model] = operands("SERVER_URL", "PAGILA_SQL", "[MODEL]");

// Downloading is no part of the first question. The runs share the user's weights, but none of the saved prompts.
const onEvent = (event) => event.type === "notice" && console.error(event.text);
const { name, path } = await findWeights({ model }, { onEvent });

await withDatabase(server, [readDump(pagila)], async (url) => {
  const flags = ["--db-url", url, "--provider", "local", "--model", path];
  const ask = (question, cli = CLI) => node([cli, "ask", question, ...flags], { until: /^Running: /m });
  const first = await ask("How many films are there?");
  const second = await ask("How many actors are there?");
  reportRatio(`Time to the SQL for a second question over the first, with ${name}`, "ms", second, first, 1 / 3);
  if (!process.env.OLDER_RELEASE) return;
  const older = await ask("How many films are there?", resolve(process.env.OLDER_RELEASE, "dist/cli/main.js"));
  reportRatio("Time to the SQL for a first question, over the older release's", "ms", first, older, 1 / 2);
});
