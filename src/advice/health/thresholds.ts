const MB = 2 ** 20;

/** From where each check speaks. docs/health.md states them. */
export const THRESHOLDS = {
  blockedSeconds: 1,
  idleSeconds: 3,
  longSeconds: 60,
  preparedSeconds: 3,
  connectionShare: 0.8,
  /** Times the age at which autovacuum is forced to freeze. */
  freezeAges: 1.5,
  sequenceShare: 0.75,
  inactiveSlotBytes: MB,
  activeSlotBytes: 1024 * MB,
  lagBytes: 16 * MB,
  lagSeconds: 5,
  deadRows: 5000,
  deadShare: 0.2,
  horizonAge: 10_000_000,
  bloatBytes: 8 * MB,
  bloatShare: 0.7,
  /** On a smaller table a scan is quick, and a poor plan costs little. */
  largeRows: 20_000,
  changedShare: 0.2,
  unusedDays: 14,
  /** A smaller index costs little, used or not. */
  indexBytes: MB / 4,
  heavyMs: 500,
};

export type Thresholds = typeof THRESHOLDS;
