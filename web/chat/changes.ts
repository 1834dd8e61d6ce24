import { send } from "../api/client.js";
import { Store } from "../store.js";

/** The last chat that this page has added to, renamed or deleted. The list and the open chat follow it. */
export const lastChange = new Store<{ name: string; title?: string } | undefined>(undefined);

export const chatAddress = (name: string): string => `/chats/${encodeURIComponent(name)}`;
export const chatRoute = (name: string): string => `/api/sessions/${encodeURIComponent(name)}`;

export function newChatName(): string {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function renameChat(name: string, title: string): Promise<void> {
  await send("PATCH", chatRoute(name), { title });
  lastChange.value = { name, title };
}

export async function deleteChat(name: string): Promise<void> {
  await send("DELETE", chatRoute(name));
  lastChange.value = { name };
}
