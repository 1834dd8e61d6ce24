import { send } from "../api/client.js";
import { Store } from "../store.js";

interface ChatChange {
  name: string;
  title?: string;
  inOtherTab?: boolean;
}

/** The last chat that this browser has added to, renamed or deleted. The list and the open chat follow it. */
export const lastChange = new Store<ChatChange | undefined>(undefined);

const tabs = new BroadcastChannel("pgtalk.chats");
tabs.onmessage = ({ data }: MessageEvent<ChatChange>) => {
  lastChange.value = { ...data, inOtherTab: true };
};

export function announceChange(change: ChatChange): void {
  lastChange.value = change;
  tabs.postMessage(change);
}

export const chatAddress = (name: string): string => `/chats/${encodeURIComponent(name)}`;
export const chatRoute = (name: string): string => `/api/sessions/${encodeURIComponent(name)}`;

export function newChatName(): string {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function renameChat(name: string, title: string): Promise<void> {
  await send("PATCH", chatRoute(name), { title });
  announceChange({ name, title });
}

export async function deleteChat(name: string): Promise<void> {
  await send("DELETE", chatRoute(name));
  announceChange({ name });
}
