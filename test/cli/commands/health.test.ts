import { describe, expect, test } from "vitest";
import { freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

describe.skipIf(lacksServer())("pgtalk health", () => {
  test("prints a few of each kind, gives all as JSON, and fails only if asked to", async () => {
    const user = await newUser(
      await freshDatabase(`CREATE TABLE "t\x1b" (a int); ${'CREATE INDEX ON "t\x1b" (a);'.repeat(8)}`),
    );
    const { stdout, status } = await user.run(["health"]);
    expect(stdout).toMatch(/INFO duplicate_index \(7\).*DROP INDEX CONCURRENTLY public."t␛_a_idx1";.*And 2 more/s);
    expect(status).toBe(0);

    const failed = await user.json(["health", "--fail-on", "info"]);
    expect(failed.status).toBe(1);
    expect(Object.keys(failed.value)).toEqual(["findings", "skipped"]);
    const twins = failed.value.findings.filter(({ check }) => check === "duplicate_index");
    expect(twins.map(Object.keys)).toEqual(Array(7).fill(["check", "severity", "object", "evidence", "why", "fix"]));
    expect(user.model.requests).toEqual([]);
  });
});
