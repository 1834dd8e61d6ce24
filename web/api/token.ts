import { readStored, writeStored } from "../storage.js";
import { Store } from "../store.js";

export const token = new Store(readStored("localStorage", "token"));

/** The server refused the last token. It is not set by signing out. */
export const expired = new Store(false);

export function setToken(value: string): void {
  writeStored("localStorage", "token", value);
  expired.value = false;
  token.value = value;
}

export function clearToken(): void {
  writeStored("localStorage", "token", undefined);
  token.value = undefined;
}

/** Takes the token from a link, and follows other tabs as they sign in and out. */
export function watchToken(): void {
  takeFromAddress();
  // A link that is pasted over an open page changes only the fragment, which does not reload it.
  addEventListener("hashchange", takeFromAddress);
  addEventListener("storage", () => {
    token.value = readStored("localStorage", "token");
  });
}

function takeFromAddress(): void {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return;
  history.replaceState(null, "", location.pathname + location.search);
  // Anything else could not be sent in a header.
  if (/^[!-~]+$/.test(given)) setToken(given);
}
