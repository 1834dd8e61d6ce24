import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

export const CLIENT = { clientId: "pgtalk", clientSecret: "the client's secret" };

/**
 * A real OpenID provider on loopback, which demands PKCE. `accounts` holds each subject's claims. Its login page has a
 * link for each, and one to cancel. It goes by `localhost`, so that to a browser it is another site than 127.0.0.1.
 */
export async function startProvider(redirectUri: string, accounts: Record<string, object>) {
  const http = createServer();
  await once(http.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://localhost:${(http.address() as AddressInfo).port}`;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [redirectUri] }],
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["the cookies' key"] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups", "desk"] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  const callback = provider.callback();

  http.on("request", async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", issuer);
    if (!pathname.startsWith("/interaction/")) return callback(request, response);
    const accountId = searchParams.get("as");
    if (accountId === null) {
      const links = [...Object.keys(accounts), "cancel"].map((name) => `<a href="?as=${name}">${name}</a>`);
      return response.setHeader("content-type", "text/html").end(links.join(" "));
    }
    if (accountId === "cancel") return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
    grant.addOIDCScope("openid profile email");
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });

  return {
    issuer,
    /** Does what a browser would, from the provider's address up to the redirect back, and gives that redirect. */
    async authorize(address: string, account: string) {
      const cookies = new Map<string, string>();
      let url = new URL(address);
      while (url.origin === issuer) {
        if (url.pathname.startsWith("/interaction/")) url.searchParams.set("as", account);
        const response = await fetch(url, {
          redirect: "manual",
          headers: { cookie: [...cookies.values()].join("; ") },
        });
        for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
        if (!response.headers.has("location")) throw new Error(await response.text());
        url = new URL(response.headers.get("location") ?? "", issuer);
      }
      return url;
    },
    close() {
      http.closeAllConnections();
      return new Promise((resolve) => http.close(resolve));
    },
  };
}
