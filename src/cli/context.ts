import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CostlyQuery } from "../agent/cost.js";
import type { Emit } from "../agent/events.js";
import type { Options, QueryOptions } from "../app/options.js";
import { type Flags, loadSettings, type Settings } from "../config/settings.js";
import { ModelError, UsageError } from "../errors.js";
import { DEFAULT_NOTES } from "../notes/add.js";
import { type Confirm, terminalConfirm } from "./confirm.js";
import { type AskPassword, terminalPassword } from "./password.js";
import { progress } from "./progress.js";
import { screenOf, showStatus, tell } from "./screen.js";
import { warmUp } from "./warm-up.js";

/** What a command, or one turn of a chat, runs under. */
export interface Context {
  settings: Settings;
  /** If so, stdout gets one object and nothing else. */
  json: boolean;
  /** The paths of the attached files. A chat adds to them. */
  attachments: string[];
  /** Fires on Ctrl-C. */
  signal: AbortSignal;
  /** Shows progress on stderr. */
  onEvent: Emit;
  /** Undefined when nobody is at a terminal. */
  confirm: Confirm | undefined;
  askPassword?: AskPassword | undefined;
}

/** A command line whose settings are not read yet, for the commands that must run even when those are wrong. */
export interface Invocation {
  flags: Flags;
  json: boolean;
  attachments: string[];
  signal: AbortSignal;
}

/** A command that is `longLived` gives up a faster start for code that V8 optimises. */
export async function contextOf({ flags, ...given }: Invocation, { longLived = false } = {}): Promise<Context> {
  const settings = await loadSettings(flags);
  if (settings.dbUrl !== undefined && !longLived) await warmUp();
  return {
    ...given,
    settings,
    onEvent: progress(settings.showToolCalls),
    confirm: terminalConfirm(given.signal),
    askPassword: terminalPassword(given.signal),
  };
}

/** The library's options for work that needs no model: who asks, limits, privacy and notes. */
export function queryOptions({ settings, attachments, signal, onEvent, confirm }: Context): QueryOptions {
  return {
    role: settings.role,
    settings: settings.settings,
    tables: settings.tables,
    maxRows: settings.maxRows,
    timeoutMs: settings.timeout && Math.round(settings.timeout * 1000),
    maxCost: settings.maxCost,
    allowCostly: confirm && ((query) => askAboutCost(query, confirm)),
    private: settings.private,
    public: settings.public,
    noRows: settings.noRows,
    notes: settings.notes ?? (existsSync(DEFAULT_NOTES) ? resolve(DEFAULT_NOTES) : undefined),
    attachments,
    onEvent,
    signal,
  };
}

/** The library's options for a question or an edit. */
export function modelOptions(context: Context): Options & { model: string | undefined } {
  const { provider, model, size, baseUrl, api, contextTokens, modelRefusal } = context.settings;
  if (modelRefusal) throw new UsageError("key_at_risk", modelRefusal);
  return { ...queryOptions(context), provider, model, size, baseUrl, api, contextTokens };
}

/** Runs work that needs the model. If the built-in one lacks its runtime, a person may have it installed, and go on. */
export async function withModel<T>(context: Context, work: (options: Options) => Promise<T>): Promise<T> {
  const options = modelOptions(context);
  showStatus("Thinking");
  try {
    return await work(options);
  } catch (error) {
    if (!(error instanceof ModelError && error.code === "runtime_missing" && context.confirm)) throw error;
    tell("The built-in model runs on node-llama-cpp, which is not installed. npm can fetch it into pgtalk's cache.");
    if (!(await context.confirm("Install it now?"))) throw error;
    await (await import("../app/model.js")).installModelRuntime(options);
    return work(options);
  }
}

async function askAboutCost({ sql, cost, reason }: CostlyQuery, confirm: Confirm): Promise<boolean> {
  const { highlightSql } = await import("../render/highlight.js");
  tell(`This query is costly: it is planned at ${Math.round(cost).toLocaleString("en")}. ${reason}`, "yellow");
  process.stderr.write(`${highlightSql(sql, screenOf(process.stderr))}\n`);
  return confirm("Run it anyway?");
}
