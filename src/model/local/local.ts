import type { Llama } from "node-llama-cpp";
import pLimit from "p-limit";
import { abortable } from "../../abort.js";
import { ModelError, messageOf, UsageError } from "../../errors.js";
import type { Model, ModelContext } from "../model.js";
import { Engine } from "./engine.js";
import { findRuntime, type Runtime } from "./runtime.js";
import { findWeights, type LocalOptions } from "./weights.js";

// One request already uses every core, so all models in the process share one queue.
const inTurn = pLimit(1);
const engines = new Map<string, Promise<Engine>>();
let llama: Llama | undefined;

/** The built-in model. It is loaded once in a process, and does not keep the process alive. */
export async function openLocal(options: LocalOptions, context: ModelContext): Promise<Model> {
  const runtime = findRuntime();
  const threads = threadSetting();
  const { name, path } = await findWeights(options, context);
  const loading = engines.get(path) ?? inTurn(() => load(runtime, path, threads));
  engines.set(path, loading);
  const engine = await abortable(loading, context.signal);
  return {
    name: `built-in ${name}`,
    contextTokens: engine.contextTokens,
    callsTools: false,
    reply: (request) =>
      abortable(
        inTurn(() => {
          request.signal?.throwIfAborted();
          return engine.reply(request);
        }),
        request.signal,
      ),
  };
}

async function load(runtimeUrl: string, path: string, threads: number | undefined): Promise<Engine> {
  try {
    const runtime: Runtime = await import(runtimeUrl);
    llama ??= await runtime.getLlama({
      build: "never",
      progressLogs: false,
      logLevel: runtime.LlamaLogLevel.disabled,
      logger() {},
    });
    llama.maxThreads = threads ?? llama.cpuMathCores;
    return await Engine.load(runtime, llama, path);
  } catch (error) {
    engines.delete(path);
    throw new ModelError(
      "model_load_failed",
      `Could not load ${path}: ${messageOf(error).replace(/\.$/, "")}. Check that it is a whole GGUF file, and that there is memory for it.`,
      { cause: error },
    );
  }
}

function threadSetting(): number | undefined {
  const setting = process.env.PGTALK_THREADS?.trim();
  if (!setting) return undefined;
  if (/^[1-9]\d{0,2}$/.test(setting)) return Number(setting);
  throw new UsageError("invalid_option", `PGTALK_THREADS must be a whole number from 1 to 999, not "${setting}".`);
}
