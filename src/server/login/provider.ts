import * as client from "openid-client";
import { proxiedFetch } from "../../app/model.js";
import { messageOf, UsageError } from "../../errors.js";
import { isLoopback } from "../address.js";
import type { OidcOptions } from "../options.js";
import type { Claims } from "./claims.js";

const TIMEOUT_SECONDS = 10;

/** What ties the provider's answer to the one request that asked for it. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
  redirectUri: string;
}

/** An OpenID provider, spoken to by the authorization code flow. */
export class Provider {
  static async discover({ issuer, clientId, clientSecret, scope }: OidcOptions): Promise<Provider> {
    const url = new URL(issuer);
    if (url.protocol !== "https:" && !isLoopback(url.hostname)) {
      throw new UsageError("wrong_usage", "--oidc-issuer must start with https://, unless it is on this machine.");
    }
    const execute = [client.enableNonRepudiationChecks];
    if (url.protocol === "http:") execute.push(client.allowInsecureRequests);
    const options = { execute, timeout: TIMEOUT_SECONDS, [client.customFetch]: proxiedFetch as client.CustomFetch };
    try {
      return new Provider(
        await client.discovery(url, clientId, undefined, authentication(clientSecret), options),
        scope,
      );
    } catch (cause) {
      const advice = 'Check --oidc-issuer: it must be just as "issuer" in its /.well-known/openid-configuration.';
      const message = `The provider at ${url.origin}${url.pathname} cannot be used: ${reasonOf(cause)}. ${advice}`;
      throw new UsageError("provider_failed", message, { cause });
    }
  }

  private constructor(
    private readonly configuration: client.Configuration,
    private readonly scope: string,
  ) {}

  /** Where to send the browser, and what to keep until it is back. */
  async begin(redirectUri: string): Promise<{ url: URL; challenge: Challenge }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(this.configuration, {
      redirect_uri: redirectUri,
      scope: this.scope,
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    });
    return { url, challenge: { state, nonce, verifier, redirectUri } };
  }

  /** Trades the code in `query` for the person's claims. Throws unless the ID token passes every check. */
  async finish({ state, nonce, verifier, redirectUri }: Challenge, query: string): Promise<Claims> {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
    const granted = await client.authorizationCodeGrant(this.configuration, new URL(query, redirectUri), checks);
    const signed = granted.claims() as client.IDToken;
    if (!this.configuration.serverMetadata().userinfo_endpoint) return signed;
    // Providers differ in which of the two holds a claim.
    return { ...(await client.fetchUserInfo(this.configuration, granted.access_token, signed.sub)), ...signed };
  }
}

/** The standard's default is the Basic header, which a provider may say that it lacks. With no secret, PKCE alone. */
function authentication(secret: string | undefined): client.ClientAuth {
  if (secret === undefined) return client.None();
  return (server, ...request) => {
    const hasBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    return (hasBasic ? client.ClientSecretBasic : client.ClientSecretPost)(secret)(server, ...request);
  };
}

/** Whether the provider said that it issued no such code, which an outage or a wrong setting would not make it say. */
export function isBadCode(error: unknown): boolean {
  return error instanceof client.ResponseBodyError && error.error === "invalid_grant";
}

/** The library's own message is general, and the provider's code or the cause says what happened. */
export function reasonOf(error: unknown): string {
  const { error: code, cause } = Object(error);
  const challenged =
    error instanceof client.WWWAuthenticateChallengeError ? error.cause[0]?.parameters.error : undefined;
  const detail = code ?? challenged ?? (cause instanceof Error ? cause.message : cause?.status);
  return detail ? `${messageOf(error)} (${detail})` : messageOf(error);
}
