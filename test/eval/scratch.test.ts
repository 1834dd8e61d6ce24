import { describe, expect, test } from "vitest";
import { openScratch } from "../../src/gateway/scratch.js";
import { direct, freshDatabase, lacksServer, serverUrl } from "../support/server.js";

const DUMP = String.raw`\restrict abc
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.note (id int GENERATED ALWAYS AS IDENTITY, body text, tags text[], raw bytea);
COPY public.note (id) FROM stdin;
\.
COPY public.note (id, body, tags, raw) FROM stdin;
1→it's\ta\nline\v \\v \\N $& é→{a,"b c"}→\\x00ff
2→\N→\N→\N
3→\\.→{}→
\.
\unrestrict abc
-- the end`.replaceAll("→", "\t");

describe.skipIf(lacksServer())("a scratch database", () => {
  test.each(["\n", "\r\n"])("loads pg_dump's output exactly, with %j between lines", async (ending) => {
    const scratch = await openScratch(serverUrl, DUMP.replaceAll("\n", ending));
    const { rows } = await scratch.query("SELECT * FROM note ORDER BY id").finally(scratch.close);
    expect(rows).toEqual([
      [1, "it's\ta\nline\v \\v \\N $& é", ["a", "b c"], "\\x00ff"],
      [2, null, null, null],
      [3, "\\.", [], "\\x"],
    ]);
  });

  test("names the line of a mistake", async () => {
    await expect(openScratch(serverUrl, `${DUMP}\nSELEC 1;`)).rejects.toThrow("Line 13: syntax error");
  });

  test("does not let its script drop another database", async () => {
    const other = await freshDatabase("SELECT");
    await expect(openScratch(serverUrl, `DROP DATABASE ${new URL(other).pathname.slice(1)}`)).rejects.toThrow(
      "cannot run inside a transaction block",
    );
    expect(await direct(other, "SELECT 1")).toEqual([["1"]]);
  });
});
