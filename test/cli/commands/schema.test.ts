import { beforeAll, describe, expect, it } from "vitest";
import { awkward, freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

describe.skipIf(lacksServer())("pgtalk schema", () => {
  let url: string;
  beforeAll(async () => {
    const filler = Array.from(
      { length: 150 },
      (_, n) => `CREATE TABLE filler_${n} (id int, first_part text, other text);`,
    );
    url = await freshDatabase(`${awkward} CREATE TABLE "odd\nname" (id int); ${filler.join("")}`);
  });

  it("prints for a question just what the model is then sent, the most relevant table first", async () => {
    const user = await newUser(url, ["The database cannot answer this."]);
    user.write("pgtalk.md", "- A late ticket is one that is a week old.\n");
    const [question, small] = ["Which tickets are late?", "--context-tokens=3000"];
    const { value } = await user.json(["schema", "--for", question, small]);
    expect(user.model.requests).toEqual([]);
    expect(value.tables[0]).toBe("public.tickets");
    expect(value.tables.length).toBeLessThan(100);
    expect(value.text).toContain("a week old");

    await user.run(["ask", question, small]);
    const sent = user.model.requests[0].messages.map(({ content }) => content).join("\n");
    for (const block of value.text.split("\n\n")) expect(sent).toContain(block);
  });

  it("lists every table, whatever its name, and fetches no built-in model", async () => {
    const user = await newUser(url);
    const env = { HF_ENDPOINT: user.model.url };
    const { value, stderr } = await user.json(["schema", "--provider", "local"], { env });
    expect(value.tables).toEqual(
      expect.arrayContaining(["public.customers", "billing.customers", "public.odd\nname", "public.filler_149"]),
    );
    expect(value.text).toContain('"Legacy App"."User" ("userId"');
    expect(stderr).toBe("");
  });
});
