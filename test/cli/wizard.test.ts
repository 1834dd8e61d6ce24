import { describe, expect, it, onTestFinished } from "vitest";
import { findPostgres } from "../support/cluster.js";
import { lacks } from "../support/needs.js";
import { findProgram } from "../support/programs.js";
import { PASSWORD, startSecureCluster } from "../support/secure-cluster.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";
import { newUser, PGTALK } from "./pgtalk.js";

describe.skipIf(lacksTerminal() || lacks(findPostgres() && findProgram("openssl"), "initdb and openssl"))(
  "a first start",
  () => {
    it("tests the database and the model, keeps no password unasked, and opens the chat", async () => {
      const cluster = await startSecureCluster();
      onTestFinished(cluster.stop);
      const url = `postgresql://app@127.0.0.1:${new URL(cluster.url).port}/shop`;
      const user = await newUser(undefined, ["Yes"]);
      const terminal = openTerminal({ ...user.env, PGTALK_BASE_URL: "" });
      const step = async (words: string, line: string, ...keys: string[]) => {
        await terminal.waitFor(words);
        if (keys.length > 0) terminal.press(...keys);
        terminal.enter(line);
      };

      terminal.enter(PGTALK);
      await step("Connect to my database", "", "Down");
      await step("Leave out the password", `${url}s`);
      await step("Password", PASSWORD);
      await terminal.waitFor('"shops" does not exist');
      await step("Leave out the password", "", "BSpace");
      await step("Password", PASSWORD);
      await step("Keep the password", "");
      await step("The model", "", "Up");
      await step("Its address", user.model.url);
      await step("The model's name", "tiny");
      await terminal.waitFor("answers.");
      await step("A name for this connection", "");
      await step("leaves.\n\n>", "/sql SELECT current_user");
      await terminal.waitFor("app\n1 row");

      expect((await user.json(["config", "get"])).value).toEqual({
        connection: "shop",
        "connections.shop.dbUrl": url,
        "connections.shop.provider": "openai",
        "connections.shop.baseUrl": user.model.url,
        "connections.shop.model": "tiny",
      });
      expect(terminal.text() + user.stored()).not.toMatch(/p(@|%40)ss/);
    });
  },
);
