import { readStored, writeStored } from "../storage.js";

/** A tab keeps drafts through a new login, but only for the person who typed them. Undefined is nobody. */
export function setTabOwner(person: string | undefined): void {
  if (readStored("sessionStorage", "owner") === person) return;
  try {
    sessionStorage.clear();
  } catch {
    // Where storage is forbidden, it holds nothing.
  }
  writeStored("sessionStorage", "owner", person);
}
