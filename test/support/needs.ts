/**
 * For `describe.skipIf(lacks(…))`: true if something that the tests need is missing, which it says loudly.
 * In CI nothing may be skipped, so there it throws.
 */
export function lacks(present: unknown, what: string) {
  if (present) return false;
  if (process.env.CI) throw new Error(`These tests need ${what}.`);
  process.stderr.write(`\n*** SKIPPING TESTS: they need ${what}. ***\n`);
  return true;
}
