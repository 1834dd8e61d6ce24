import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { isIP, type Socket } from "node:net";
import { connect, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { ConnectionError, messageOf } from "../../errors.js";
import { readText } from "../../files/files.js";
import type { Settings } from "./settings.js";

type Tls = Settings["tls"];

/** Starts TLS on a connected socket, and checks the server as libpq would. */
export async function secure(socket: Socket, host: string, tls: Tls, signal: AbortSignal): Promise<TLSSocket> {
  try {
    const system = tls.rootcert === "system";
    // "no-verify" is node-postgres's mode, which Heroku advises for its self-signed certificates.
    const ca = system || tls.mode === "no-verify" ? undefined : await readText(tls.rootcert);
    // Whatever the mode, libpq checks the chain whenever it has a root certificate.
    const verify = system || ca !== undefined;
    if (!verify && tls.mode.startsWith("verify")) {
      throw failed(
        `sslmode=${tls.mode} needs a root certificate, and there is none at ${tls.rootcert}. ` +
          "Name its file in sslrootcert, or use sslrootcert=system for a public authority.",
      );
    }
    // Node takes an empty list of authorities to mean the public ones.
    if (ca === "") throw failed(`${tls.rootcert} is empty. Put the root certificate in it.`);

    const stream = connect({
      socket,
      secureContext: await context(tls, ca),
      servername: tls.sni && !isIP(host) ? host : undefined,
      ALPNProtocols: ["postgresql"],
      rejectUnauthorized: verify,
      checkServerIdentity: (_, { raw }) => (tls.mode === "verify-full" ? checkName(host, raw) : undefined),
    }).on("error", () => {});
    await once(stream, "secureConnect", { signal });
    if (tls.direct && stream.alpnProtocol !== "postgresql") throw new Error("the server did not agree on a protocol");
    return stream;
  } catch (error) {
    if (error instanceof ConnectionError) throw error;
    const advice = tls.direct ? ", and that the server is version 17 or later for sslnegotiation=direct" : "";
    throw failed(`TLS failed (${reasonOf(error)}). Check sslmode and sslrootcert${advice}.`);
  }
}

async function context(tls: Tls, ca: string | undefined): Promise<SecureContext> {
  const { minVersion, maxVersion, passphrase } = tls;
  const crl = ca && (await readText(tls.crl))?.match(/-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g);
  const server = { ca, crl: crl || undefined, minVersion, maxVersion };
  const cert = tls.cert && (await readText(tls.cert));
  if (!cert) return createSecureContext(server);
  try {
    const { mode, uid } = await stat(tls.key);
    if (process.platform !== "win32" && mode & (uid === 0 ? 0o037 : 0o077)) {
      throw new Error("others have access to it: chmod it to 600");
    }
    return createSecureContext({ ...server, cert, key: await readFile(tls.key), passphrase });
  } catch (error) {
    throw failed(`the key ${tls.key} cannot be used (${reasonOf(error)}). Check sslcert, sslkey and sslpassword.`);
  }
}

/** Unlike Node, libpq lets the common name hold an IP address, if the certificate lists no other. */
function checkName(host: string, raw: Buffer): Error | undefined {
  const certificate = new X509Certificate(raw);
  const listsAddresses = certificate.subjectAltName?.includes("IP Address:");
  const subject = !isIP(host) ? "default" : listsAddresses ? "never" : "always";
  if (isIP(host) && certificate.checkIP(host)) return undefined;
  if (certificate.checkHost(host, { subject, partialWildcards: false })) return undefined;
  const names = certificate.subjectAltName ?? certificate.subject;
  return failed(`the server's certificate is for ${names}, not for ${host}. Connect by a name that it holds.`);
}

/** OpenSSL's errors have a short reason beside a long message. */
function reasonOf(error: unknown): string {
  return (error as { reason?: string }).reason ?? messageOf(error);
}

function failed(message: string): ConnectionError {
  return new ConnectionError("tls_failed", message);
}
