import { vi } from "vitest";

/** Moves this process's clocks ahead for the rest of the test file. They keep running, and timers are left alone. */
export function skipAhead(ms: number) {
  for (const clock of [Date, performance]) {
    const now = (vi.mocked(clock.now).getMockImplementation?.() ?? clock.now).bind(clock);
    vi.spyOn(clock, "now").mockImplementation(() => now() + ms);
  }
}
