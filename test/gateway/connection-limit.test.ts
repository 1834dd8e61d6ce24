import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { ConnectionLimit } from "../../src/gateway/connection-limit.js";
import type { Wire } from "../../src/gateway/wire.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

it("lets a burst of statements keep its turn, but not for long", async () => {
  const limit = new ConnectionLimit(1);
  const order: string[] = [];
  async function burst(name: string, statements: number) {
    const pool = {};
    for (let left = statements; left > 0; left--) {
      await limit.inTurn(pool, () => new Promise((resolve) => setTimeout(resolve, 200, order.push(name))));
    }
  }
  await Promise.all([burst("a", 6), burst("b", 2), vi.runAllTimersAsync()]);
  expect(order.join("")).toBe("aaaabbaa");
});

it("closes a connection that stays idle, and not one that was taken again", async () => {
  const limit = new ConnectionLimit(2);
  const [idle, taken] = [1, 2].map(() => ({ openedAt: performance.now(), end: vi.fn() }) as unknown as Wire);
  await Promise.all([limit.markIdle(idle), limit.markIdle(taken)]);
  limit.markBusy(taken);
  vi.advanceTimersByTime(30_000);
  expect(idle.end).toHaveBeenCalledOnce();
  expect(taken.end).not.toHaveBeenCalled();
});
