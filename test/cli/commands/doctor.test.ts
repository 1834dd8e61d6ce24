import { describe, expect, it } from "vitest";
import { freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

const example = (question: string, sql: string) => `## ${question}\n\n\`\`\`sql\n${sql}\n\`\`\`\n\n`;

describe.skipIf(lacksServer())("pgtalk doctor", () => {
  it("names saved SQL that no longer fits, and runs none of it", async () => {
    const user = await newUser(await freshDatabase(), () => "Yes");
    const sound = example("How slow?", "SELECT pg_sleep(600) FROM orders");
    user.write("pgtalk.md", sound + example("Who paid?", "SELECT payer FROM orders"));
    const { value, status } = await user.json(["doctor"]);
    expect([value.ok, status]).toEqual([false, 1]);
    expect(value.checks.filter((check) => check.status === "fail")).toEqual([
      { name: "notes", status: "fail", detail: expect.stringMatching(/2 examples.\n.*"Who paid\?".*"payer".*$/) },
    ]);

    user.write("pgtalk.md", sound);
    expect(await user.run(["doctor"])).toMatchObject({
      stdout: expect.stringMatching(/ok +model .* answers/),
      status: 0,
    });
  });

  it("goes on to the model when the database fails, and does not print the password", async () => {
    const url = new URL(await freshDatabase(""));
    Object.assign(url, { pathname: "/no_such_database", password: "hunter2" });
    const { stdout, stderr, status } = await (await newUser(url.href, ["Yes"])).run(["doctor"]);
    expect(stdout).toMatch(/fail +database +Cannot connect.*\n(.*\n)*ok +model/);
    expect(stdout + stderr).not.toContain("hunter2");
    expect(status).toBe(1);
  });
});
