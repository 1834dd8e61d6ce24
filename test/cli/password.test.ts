import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { findPostgres } from "../support/cluster.js";
import { lacks } from "../support/needs.js";
import { findProgram } from "../support/programs.js";
import { PASSWORD, startSecureCluster } from "../support/secure-cluster.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";
import { newUser, PGTALK } from "./pgtalk.js";

describe.skipIf(lacksTerminal() || lacks(findPostgres() && findProgram("openssl"), "initdb and openssl"))(
  "a server that wants a password which is nowhere to be found",
  () => {
    let cluster;
    beforeAll(async () => {
      cluster = await startSecureCluster();
    });
    afterAll(() => cluster?.stop());

    async function start(command: string) {
      const user = await newUser(`postgresql://app@127.0.0.1:${cluster.port}/shop`);
      const terminal = openTerminal(user.env);
      terminal.enter(`${command}; echo "status $?."`);
      await terminal.waitFor(`Password for user app@127.0.0.1:${cluster.port}/shop:`);
      return { user, terminal };
    }

    it("has it asked for at a terminal, and it is neither shown nor stored", async () => {
      const { user, terminal } = await start(PGTALK);
      terminal.type(`${PASSWORD}x`);
      terminal.press("BSpace", "Enter");
      await terminal.waitFor("/help");
      terminal.enter("/sql SELECT 6 * 7 * 1001 AS n");
      await terminal.waitFor("42042");
      terminal.enter("/exit");
      await terminal.waitFor("status 0.");
      expect(terminal.text() + user.stored()).not.toContain(PASSWORD);
    });

    it("has it asked for when stdin is a pipe", async () => {
      const { terminal } = await start(`echo "SELECT 6 * 7 * 1001" | ${PGTALK} sql -`);
      terminal.enter(PASSWORD);
      expect(await terminal.waitFor("status 0.")).toContain("42042");
    });

    it.each([
      ["a wrong one", ["nope", "Enter"], "password authentication failed", 1],
      ["none", ["Enter"], "PGPASSWORD", 1],
      ["Ctrl-C", ["C-c"], "", 130],
    ])("ends the command on %s", async (_, keys, words, status) => {
      const { terminal } = await start(`${PGTALK} sql "SELECT 1"`);
      terminal.press(...keys);
      expect((await terminal.waitFor(`status ${status}.`)).replace(/\s+/g, " ")).toContain(words);
    });

    it("is an error in a script", async () => {
      const user = await newUser(`postgresql://app@127.0.0.1:${cluster.port}/shop`);
      expect((await user.json(["sql", "SELECT 1"])).value.error.code).toBe("password_required");
    });
  },
);
