import { CompactEncrypt, compactDecrypt } from "jose";

const HEADER = { alg: "dir", enc: "A256GCM" };
const ACCEPTED = { keyManagementAlgorithms: [HEADER.alg], contentEncryptionAlgorithms: [HEADER.enc] };

/** A value as text that nobody can read or alter without the key. */
export function seal(value: object, key: Uint8Array): Promise<string> {
  return new CompactEncrypt(Buffer.from(JSON.stringify(value))).setProtectedHeader(HEADER).encrypt(key);
}

/** Undefined unless `seal` made exactly this text with this key. */
export async function unseal<T>(text: string, key: Uint8Array): Promise<T | undefined> {
  // The last character of Base64 has spare bits, so several texts would open to one value.
  if (text.split(".").some((part) => Buffer.from(part, "base64url").toString("base64url") !== part)) return undefined;
  const opened = await compactDecrypt(text, key, ACCEPTED).catch(() => undefined);
  return opened && JSON.parse(Buffer.from(opened.plaintext).toString());
}
