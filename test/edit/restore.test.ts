import { beforeAll, describe, test } from "vitest";
import { lacksServer } from "../support/server.js";
import { freshSandbox, type Sandbox } from "./fixtures.js";
import { play, SCENARIOS } from "./scenarios.js";

describe.skipIf(lacksServer())("preview, apply and undo are exact", () => {
  let box: Sandbox;
  beforeAll(async () => {
    box = await freshSandbox();
  });

  test.each(Object.entries(SCENARIOS))("for %s", (_, scenario) => play(box, scenario));
});
