import { expect, it } from "vitest";
import { newUser } from "../pgtalk.js";

it("sets a value that it then gives back, but for the password", async () => {
  const user = await newUser(undefined);
  await user.run(["config", "set", "connections.prod.dbUrl", "postgresql://me:hunter2@db.example/shop"]);
  expect(await user.run(["config", "get", "connections.prod.dbUrl"])).toEqual({
    stdout: "postgresql://me@db.example/shop\n",
    stderr: "",
    status: 0,
  });
  expect(user.stored()).toContain("hunter2");
});
