// 200 people, each with a login and a tenant of their own, ask one question after another, all at once.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { CLI, operands, report, runSql, withDatabase, withInstantModel } from "./harness.mjs";
import { post, withServer } from "./serving.mjs";

const [server, seconds = 300] = operands("SERVER_URL", "[SECONDS]");
const PEOPLE = 200;
const ROLE = `pgtalk_bench_${randomBytes(6).toString("hex")}`;
const SQL = "SELECT account_id, status, count(*) FROM tickets GROUP BY 1, 2";
const SCHEMA = `
  CREATE TABLE tickets (id int PRIMARY KEY, account_id int NOT NULL, status text NOT NULL);
  INSERT INTO tickets SELECT n, n % ${PEOPLE}, (ARRAY['open', 'closed', 'waiting'])[n % 3 + 1] FROM generate_series(1, 30000) n;
  CREATE INDEX ON tickets (account_id);
  ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON tickets USING (account_id = current_setting('app.account_id')::int);
  GRANT SELECT ON tickets TO ${ROLE}`;

/** An OIDC provider that believes its code, which is the tenant and the nonce. */
async function withProvider(work) {
  const { privateKey, publicKey } = await generateKeyPair("RS256");
  const provider = createServer(async (request, response) => {
    const reply = (value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));
    if (request.url === "/keys") return reply({ keys: [await exportJWK(publicKey)] });
    if (request.url !== "/token") {
      const [authorization_endpoint, token_endpoint, jwks_uri] = ["auth", "token", "keys"].map(
        (at) => `${issuer}/${at}`,
      );
      return reply({ issuer, authorization_endpoint, token_endpoint, jwks_uri });
    }
    const [account, nonce] = new URLSearchParams(await text(request)).get("code").split(" ");
    const claims = new SignJWT({ iss: issuer, aud: "pgtalk", sub: account, account, nonce, team: "support" });
    const id_token = await claims
      .setProtectedHeader({ alg: "RS256" })
      .setIssuedAt()
      .setExpirationTime("1h")
      .sign(privateKey);
    reply({ id_token, access_token: "unused", token_type: "Bearer" });
  });
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${provider.address().port}`;
  const mapping = ["--oidc-role", `${ROLE}:team=support`, "--oidc-set", "app.account_id=account"];
  return work(["--login", "oidc", "--oidc-issuer", issuer, "--oidc-client-id", "pgtalk", ...mapping]).finally(() =>
    provider.close(),
  );
}

async function logIn(url, account) {
  const { headers } = await fetch(`${url}/api/login/oidc`, { redirect: "manual" });
  const sent = new URL(headers.get("location")).searchParams;
  const query = new URLSearchParams({ state: sent.get("state"), code: `${account} ${sent.get("nonce")}` });
  const cookie = headers.get("set-cookie").split(";")[0];
  const back = await fetch(`${url}/api/login/callback?${query}`, { redirect: "manual", headers: { cookie } });
  const [, token] = back.headers.get("location").split("#token=");
  if (!token) throw new Error(`A login failed: ${back.headers.get("location")}`);
  return { url, token, account };
}

async function crowd({ url, memory }) {
  const people = [];
  for (let account = 0; account < PEOPLE; account++) people.push(await logIn(url, account));
  const [times, errors] = [[], []];
  let [mixed, isOver] = [0, false];
  const asking = people.map(async (person) => {
    for (let asked = 0; !isOver; asked++) {
      // Every fourth goes the way of the pages: detached, and saved in a chat.
      const chat = asked % 4 === 3 && { session: `chat ${asked >> 4}`, detach: true };
      const started = performance.now();
      try {
        const { results } = await post(person, "/api/ask", { question: "How many tickets by status?", ...chat });
        const { rows } = results[0];
        if (rows.length !== 3 || rows.some(([account]) => account !== person.account)) mixed++;
        times.push(performance.now() - started);
      } catch (error) {
        errors.push(error.message);
        await sleep(1000);
      }
    }
  });
  const samples = [];
  for (let taken = 0; taken < 15; taken++) samples.push(await sleep((seconds * 1000) / 15).then(memory));
  isOver = true;
  await Promise.all(asking);

  const at = (share) => Math.round(times.toSorted((a, b) => a - b)[Math.floor(share * times.length)]);
  const basis = `${times.length} answers in ${seconds} s, median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms`;
  report(`Errors of ${PEOPLE} people asking at once`, errors.length, 0, "", errors[0] ?? basis);
  report("Answers with rows that are not the asker's own", mixed, 0, "");
  // The first third warms up.
  for (const [measure, key] of Object.entries({ "Live heap": "heapUsed", "Resident memory": "rss" })) {
    const median = (from) => samples.slice(from, from + 5).sort((a, b) => a[key] - b[key])[2][key] / 2 ** 20;
    const [middle, last] = [median(5), median(10)];
    const sizes = `${Math.round(last)} MB over ${Math.round(middle)} MB`;
    report(`${measure}, the last third over the middle third`, last / middle, 1.1, "x", sizes);
  }
}

await runSql(server, [`CREATE ROLE ${ROLE}`]);
try {
  await withDatabase(server, [SCHEMA], (url) =>
    withDatabase(server, [], (store) =>
      withProvider((login) =>
        withInstantModel(SQL, (model) =>
          withServer(
            [CLI, "serve", "--json", "--port=0", "--db-url", url, "--store", store, ...login, ...model],
            crowd,
          ),
        ),
      ),
    ),
  );
} finally {
  await runSql(server, [`DROP ROLE ${ROLE}`]);
}
