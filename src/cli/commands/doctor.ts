import { existsSync } from "node:fs";
import {
  checkNotes,
  checkRole,
  checkSchema,
  checkSessions,
  checkVersion,
  type Status,
  type Verdict,
} from "../../app/doctor.js";
import { probeModel } from "../../app/model.js";
import { Session } from "../../app/session.js";
import { configPath } from "../../config/file.js";
import { messageOf } from "../../errors.js";
import { paint, type Style } from "../../render/terminal.js";
import { contextOf, type Invocation, modelOptions, queryOptions } from "../context.js";
import { withDatabase, withStore } from "../database.js";
import { print, printJson, prose, screenOf, showStatus } from "../screen.js";

const STYLES: Record<Status, Style> = { ok: "green", warn: "yellow", fail: "red" };
const INDENT = 16;

/** Checks each thing that a question needs, and goes on past a failure to whatever does not depend on it. */
export async function doctor(invocation: Invocation): Promise<number> {
  const checks: { name: string; status: Status; detail: string }[] = [];
  const report = (name: string, [status, detail]: Verdict): void => {
    invocation.signal.throwIfAborted();
    checks.push({ name, status, detail });
    if (!invocation.json) printCheck(name, status, detail);
  };
  const failed = (name: string) => (error: unknown) => void report(name, ["fail", messageOf(error)]);
  const check = (name: string, work: () => Promise<Verdict>): Promise<void> => {
    showStatus(`Checking the ${name}`);
    return work().then((verdict) => report(name, verdict), failed(name));
  };

  const context = await contextOf(invocation).catch(failed("settings"));
  if (context) {
    const files = [configPath(), ".env"].filter((path) => existsSync(path));
    report("settings", ["ok", files.length > 0 ? `Read from ${files.join(" and ")}.` : "No config file and no .env."]);
    await withDatabase(context, async (database) => {
      const { notes, ...options } = queryOptions(context);
      const session = await Session.open(database);
      const gateway = session.gateway(options);
      report("database", ["ok", `Connected to ${gateway.label}.`]);
      await check("version", () => checkVersion(gateway));
      await check("role", () => checkRole(gateway));
      await check("schema", () => checkSchema(session, options));
      if (typeof notes === "string") await check("notes", () => checkNotes(gateway, notes));
    }).catch(failed("database"));
    await check("sessions", () => withStore(context, checkSessions));
    await check("model", async () => {
      const { ready, text } = await probeModel(modelOptions(context));
      return [ready ? "ok" : "warn", text];
    });
  }
  const ok = checks.every(({ status }) => status !== "fail");
  if (invocation.json) printJson({ ok, checks });
  return ok ? 0 : 1;
}

function printCheck(name: string, status: Status, detail: string): void {
  const screen = screenOf();
  const text = prose(detail, { ...screen, width: Math.max(20, screen.width - INDENT) });
  const heading = `${paint(screen, STYLES[status], status.padEnd(6))}${name.padEnd(INDENT - 6)}`;
  print(heading + text.replaceAll("\n", `\n${" ".repeat(INDENT)}`));
}
