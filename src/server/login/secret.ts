import { hkdfSync, randomBytes } from "node:crypto";
import { UsageError } from "../../errors.js";
import type { Documents } from "../../store/documents.js";

const LEAST_LENGTH = 32;
const STORED = { kind: "login-secret", scope: "", name: "secret" };

/** The one that was given, else one that the first process leaves in a shared store, else one for this process alone. */
export async function openSecret(given: string | undefined, documents: Documents): Promise<string> {
  if (given !== undefined && given.length < LEAST_LENGTH) {
    const advice = "Make one with: openssl rand -base64 32";
    throw new UsageError("invalid_setting", `PGTALK_SECRET must have at least ${LEAST_LENGTH} characters. ${advice}`);
  }
  if (given !== undefined) return given;
  const fresh = randomBytes(32).toString("base64url");
  return documents.shared ? documents.update<string, string>(STORED, (stored) => stored ?? fresh) : fresh;
}

/** A key that is good for one purpose alone, so that what is sealed for one cannot pass for another. */
export function keyFor(secret: string, ...purpose: unknown[]): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", secret, JSON.stringify(purpose), "pgtalk", 32));
}
