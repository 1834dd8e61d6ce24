import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { readdir, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { ModelError } from "../../errors.js";
import { makePrivateFolder } from "../../files/files.js";
import { folder } from "../../files/folders.js";
import type { ModelContext } from "../model.js";
import { download, type HubFile, listFiles } from "./hub.js";

const DEFAULTS = {
  small: "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF",
  big: "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF",
};
const FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const QUANTISATIONS = [/q4_k_m/i, /q4_0/i, /q8_0/i, /./];
const PART = /-(\d{5})-of-(\d{5})\.gguf$/;
const TO_CONVERT = /^(config\.json|tokenizer\.json|tokenizer_config\.json|chat_template\.jinja|model.*\.safetensors)$/;

export interface LocalOptions {
  model?: string | undefined;
  size?: "big" | "small" | undefined;
}

export interface Weights {
  name: string;
  /** A GGUF file. */
  path: string;
}

/** Finds the model on disk, fetching and converting it if this is its first use. */
export async function findWeights({ model, size = "small" }: LocalOptions, context: ModelContext): Promise<Weights> {
  if (model === undefined) return defaultWeights(DEFAULTS[size], context);
  const found = await stat(model).catch(() => undefined);
  if (found?.isDirectory()) return fromFolder(resolve(model), context);
  if (found) return { name: basename(model).replace(/\.gguf$/i, ""), path: resolve(model) };
  if (/^\w[\w.-]*\/\w[\w.-]*$/.test(model) && !/\.gguf$/i.test(model)) return fromHub(model, context);
  throw new ModelError(
    "model_not_found",
    `There is no model at "${model}". Name a .gguf file, a folder of safetensors, or a model on huggingface.co as owner/name.`,
  );
}

function cached(repo: string): string {
  return folder("cache", "models", `${repo.replace("/", "--")}.gguf`);
}

/** The file to load, if the model is there: the whole of it, or the first of its parts, by which llama.cpp finds the rest. */
function onDisk(path: string): string | undefined {
  if (existsSync(path)) return path;
  const names = existsSync(dirname(path)) ? readdirSync(dirname(path)) : [];
  const first = names.find(
    (name) => PART.exec(name)?.[1] === "00001" && name.replace(PART, ".gguf") === basename(path),
  );
  return first && join(dirname(path), first);
}

async function defaultWeights(repo: string, context: ModelContext): Promise<Weights> {
  const refused = `${cached(repo)}.refused`;
  if (existsSync(refused) && !onDisk(cached(repo))) return fromHub(FALLBACK, context);
  try {
    return await fromHub(repo, context);
  } catch (error) {
    if (!(error instanceof ModelError && error.code === "model_not_found")) throw error;
    context.onEvent?.({ type: "notice", text: `The model hub does not offer ${repo}, so pgtalk uses ${FALLBACK}.` });
    const weights = await fromHub(FALLBACK, context);
    await writeFile(refused, "", { mode: 0o600 });
    return weights;
  }
}

async function fromHub(repo: string, context: ModelContext): Promise<Weights> {
  const path = cached(repo);
  await makeOnce(path, context, async () => {
    const files = await listFiles(repo, /q4_k_m|q4_0|q8_0/i, context);
    const parts = chooseGguf(files);
    // The first part comes last, so that a model is whole once that is there.
    for (const part of parts.toReversed()) {
      await download(part, path.replace(/\.gguf$/, PART.exec(part.path)?.[0] ?? ".gguf"), context);
    }
    if (parts.length > 0) return;

    const needed = files.filter((file) => TO_CONVERT.test(file.path));
    const tensors = needed.filter((file) => file.path.endsWith(".safetensors"));
    if (tensors.length === 0) {
      throw new ModelError("model_unsupported", `${repo} has neither safetensors nor a GGUF.`);
    }
    const source = `${path}.source`;
    const fetchAll = async (list: HubFile[]) => {
      for (const file of list) await download(file, join(source, file.path), context);
    };
    const [{ convert }, { describeModel }] = await Promise.all([import("./convert.js"), import("./metadata.js")]);
    await makePrivateFolder(source);
    await fetchAll(needed.filter((file) => !tensors.includes(file)));
    // A model that cannot be converted is refused before its gigabytes are fetched.
    await describeModel(source, repo);
    await fetchAll(tensors);
    await convert(source, path, repo, context);
    await rm(source, { recursive: true });
  });
  return { name: basename(repo).replace(/-GGUF$/i, ""), path: onDisk(path) ?? path };
}

/** The files of the best quantisation: one if the repository has it whole, or else its parts in order. */
function chooseGguf(files: HubFile[]): HubFile[] {
  const ggufs = files.filter(({ path }) => /\.gguf$/i.test(path) && !/mmproj|imatrix\.gguf$/i.test(path));
  const whole = ggufs.filter(({ path }) => !PART.test(path)).map((file) => [file]);
  const split = ggufs.flatMap(({ path }) => {
    const [, number, count] = PART.exec(path) ?? [];
    const parts = ggufs.filter((other) => other.path.replace(PART, "-$2") === path.replace(PART, "-$2"));
    return number === "00001" && parts.length === Number(count)
      ? [parts.sort((a, b) => a.path.localeCompare(b.path))]
      : [];
  });
  return (
    QUANTISATIONS.flatMap((kind) => [...whole, ...split].filter(([first]) => kind.test(first?.path ?? "")))[0] ?? []
  );
}

async function fromFolder(source: string, context: ModelContext): Promise<Weights> {
  const hash = createHash("sha256").update(source);
  for (const file of (await readdir(source)).filter((file) => TO_CONVERT.test(file)).sort()) {
    const { size, mtimeMs } = await stat(join(source, file));
    hash.update(`${file} ${size} ${mtimeMs}`);
  }
  const name = basename(source);
  const path = folder("cache", "models", `${name}-${hash.digest("hex").slice(0, 12)}.gguf`);
  await makeOnce(path, context, async () => (await import("./convert.js")).convert(source, path, name, context));
  return { name, path };
}

async function makeOnce(path: string, context: ModelContext, make: () => Promise<void>): Promise<void> {
  if (onDisk(path)) return;
  const { alone } = await import("./lock.js");
  await alone(path, context, async () => {
    if (!onDisk(path)) await make();
  });
}
