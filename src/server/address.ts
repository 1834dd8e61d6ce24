import type { IncomingMessage } from "node:http";
import { isIP, isIPv6 } from "node:net";

/** Whether a host's name or address, with or without brackets, can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/**
 * Where a request comes from. Each proxy adds the address that it saw to `X-Forwarded-For`, and whatever stands before
 * theirs is the client's own claim. For IPv6 it is the /64, all of which one machine may use.
 */
export function clientAddress({ headers, socket }: Pick<IncomingMessage, "headers" | "socket">, proxies = 0): string {
  const hop = proxies > 0 ? String(headers["x-forwarded-for"]).split(",").slice(-proxies)[0]?.trim() : undefined;
  // Some proxies add the port.
  const forwarded = hop?.replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2") ?? "";
  const address = (isIP(forwarded) ? forwarded : (socket.remoteAddress ?? "")).replace(/^::ffff:(?=\d+\.)|%.*/gi, "");
  if (!isIPv6(address)) return address;
  const [head = [], tail = []] = address.split("::").map((side) => side.split(":").filter(Boolean));
  const groups: string[] = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  const network = groups.slice(0, 4).map((group) => Number.parseInt(group, 16).toString(16));
  return `${network.join(":")}::/64`;
}
