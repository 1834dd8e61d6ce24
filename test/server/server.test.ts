import { describe, expect, it } from "vitest";
import { testServer } from "../support/serve.js";
import { freshDatabase, lacksServer } from "../support/server.js";

describe.skipIf(lacksServer())("the server", async () => {
  const url = await freshDatabase("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)");
  const server = await testServer(url);

  it("runs a read, and keeps every digit", async () => {
    const sql = "SELECT 9007199254740993 AS big, 7 AS small, NULL AS nothing";
    expect((await server.post("/api/sql", { sql })).body).toEqual({
      columns: ["big", "small", "nothing"],
      kinds: ["number", "number", "text"],
      rows: [["9007199254740993", 7, null]],
      truncated: false,
    });
    expect((await server.as().post("/api/sql", { sql })).status).toBe(401);
    expect((await server.post("/api/sql", {})).body.error.code).toBe("invalid_request");
    expect((await server.get("/api/nothing")).status).toBe(404);
    expect((await server.get("/nothing.js")).status).toBe(404);
    expect(Object.keys((await server.get("/api/openapi.json")).body.paths)).toContain("/api/sql");
  });
});
