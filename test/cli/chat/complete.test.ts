import { expect, it } from "vitest";
import { complete } from "../../../src/cli/chat/complete.js";

const choices = {
  commands: ["/resume", "/remember", "/sql"],
  sessions: ["last week"],
  tables: ["orders", "billing.customers", '"Legacy App"."User"', "odd\x1b[2J"],
};

it.each([
  ["/re", ["/resume", "/remember"], "/re"],
  ["/resume last w", ["last week"], "last w"],
  ["how many ORD", ["orders"], "ORD"],
  ["/sql TABLE billing.c", ["billing.customers"], "billing.c"],
  ['/schema "Legacy A', ['"Legacy App"."User"'], '"Legacy A'],
  ["od", ["odd␛[2J"], "od"],
])("completes %j", (line, offers, replaced) => {
  expect(complete(line, choices)).toEqual([offers, replaced]);
});
