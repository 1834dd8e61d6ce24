import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
import { Batch } from "../../src/gateway/batch.js";

test.each([
  ["ВАЖНО", "end", "connection_lost"],
  ["FEHLER", "readyForQuery", "sql_error"],
  ["FATAL", "readyForQuery", "sql_error"],
])("an error of severity %s is judged by the %s that follows it", async (severity, next, code) => {
  const connection: any = new EventEmitter();
  const batch = new Batch([], () => {});
  batch.handleError(Object.assign(new Error("…"), { severity, code: "57P01" }), connection);
  connection.emit(next);
  await expect(batch.settled).rejects.toMatchObject({ code });
});
