import { stat } from "node:fs/promises";
import type { ChatHistoryItem, ChatWrapper, Llama, LlamaContextSequence, LlamaModel, Token } from "node-llama-cpp";
import { ModelError, messageOf } from "../../errors.js";
import { type Message, type ModelRequest, type Reply, systemText } from "../model.js";
import { prefixKey, restorePrefix, savePrefix } from "./prefixes.js";
import { RUNTIME_VERSION, type Runtime } from "./runtime.js";
import { write } from "./write.js";

export const CONTEXT_TOKENS = 8192;
/** A context is this much larger than its first request needs. Its memory is cleared when it is made, which is slow. */
const SPARE_TOKENS = 768;
const DEFAULT_REPLY_TOKENS = 512;
const WORTH_SAVING_TOKENS = 256;
const REMEMBERED_TOKENS = 1024;

interface Slot {
  sequence?: LlamaContextSequence | undefined;
}

/** A loaded model, and what it has read so far. It takes one request at a time. */
export class Engine {
  readonly contextTokens: number;
  /** How many tokens are read at a time. */
  readonly #step: number;
  /** Two, so that a short request does not push a long prompt out. The one used longest ago comes first. */
  #slots: Slot[] = [{}, {}];
  /** The latest replies, which the next often resembles. */
  #written: Token[] = [];

  private constructor(
    private readonly model: LlamaModel,
    private readonly template: ChatWrapper,
    private readonly identity: string,
  ) {
    this.contextTokens = Math.min(CONTEXT_TOKENS, model.trainContextSize);
    this.#step = model.gpuLayers > 0 ? 512 : 128;
  }

  static async load(runtime: Runtime, llama: Llama, path: string): Promise<Engine> {
    // On a CPU, flash attention reads a long prompt a tenth faster, but a question or a few guesses 40% slower.
    const model = await llama.loadModel({ modelPath: path, defaultContextFlashAttention: llama.gpu !== false });
    const template = model.fileInfo.metadata.tokenizer.chat_template;
    if (!template) throw new Error("it has no chat template, so it is not an instruction model");
    const wrapper = new runtime.JinjaTemplateChatWrapper({
      template,
      tokenizer: model.tokenizer,
      functionCallMessageTemplate: "noJinja",
      trimLeadingWhitespaceInResponses: false,
      reasoning: false,
    });
    const { size, mtimeMs } = await stat(path);
    return new Engine(model, wrapper, JSON.stringify([RUNTIME_VERSION, llama.gpu, path, size, mtimeMs]));
  }

  async reply(request: ModelRequest): Promise<Reply> {
    const system = systemText(request);
    const { examples = [], messages, begin = "", maxTokens = DEFAULT_REPLY_TOKENS, signal } = request;
    const prompt = this.#tokenise(system, [...examples, ...messages], begin);
    const room = this.contextTokens - prompt.length - 1;
    if (room < Math.min(maxTokens, 64)) {
      throw new ModelError(
        "model_context_exceeded",
        `The request takes ${prompt.length} tokens, and the built-in model holds ${this.contextTokens} with its reply. Ask something shorter, start a new chat, or use a larger model.`,
      );
    }
    const limit = Math.min(maxTokens, room);
    const stable = prompt.slice(0, shared(prompt, this.#tokenise(system, [...examples, { role: "user", text: "\0" }])));
    const sequence = await this.#sequenceFor(stable, prompt.length + limit + 1);

    if (stable.length >= WORTH_SAVING_TOKENS && shared(sequence.contextTokens, stable) < stable.length) {
      const key = prefixKey(this.identity, stable);
      const saved = await restorePrefix(sequence, key);
      await this.#read(sequence, stable, signal);
      if (!saved) await savePrefix(sequence, key);
    }
    await this.#read(sequence, prompt.slice(0, -1), signal);
    const reply = await write(sequence, prompt.at(-1) as Token, this.#written, limit, request);
    this.#written = [...this.#written, ...this.model.tokenize(reply.text)].slice(-REMEMBERED_TOKENS);
    return { ...reply, inputTokens: prompt.length };
  }

  /** Only the template's own text may become special tokens: the wrapper keeps what it is given apart from that. */
  #tokenise(system: string, messages: Message[], begin = ""): Token[] {
    const chatHistory: ChatHistoryItem[] = [
      { type: "system", text: system },
      ...messages.map(
        ({ role, text }): ChatHistoryItem =>
          role === "assistant" ? { type: "model", response: [text] } : { type: "user", text },
      ),
      { type: "model", response: begin ? [begin] : [] },
    ];
    return this.template.generateContextState({ chatHistory }).contextText.tokenize(this.model.tokenizer);
  }

  /** The context that holds the stable prefix, or else the one idle longest. One that is too small is made anew. */
  async #sequenceFor(stable: Token[], tokens: number): Promise<LlamaContextSequence> {
    const holds = ({ sequence }: Slot): boolean => shared(sequence?.contextTokens ?? [], stable) === stable.length;
    const slot = this.#slots.findLast(holds) ?? (this.#slots[0] as Slot);
    this.#slots = [...this.#slots.filter((other) => other !== slot), slot];
    if (slot.sequence && slot.sequence.contextSize < tokens) {
      await slot.sequence.context.dispose();
      slot.sequence = undefined;
    }
    slot.sequence ??= await this.#newSequence(Math.min(this.contextTokens, tokens + SPARE_TOKENS));
    return slot.sequence;
  }

  async #newSequence(contextSize: number): Promise<LlamaContextSequence> {
    try {
      const options = { contextSize, batchSize: this.#step, threads: this.model.llama.maxThreads };
      return (await this.model.createContext(options)).getSequence();
    } catch (error) {
      const message = `The built-in model could not start (${messageOf(error)}). Free some memory, or use a smaller model.`;
      throw new ModelError("model_load_failed", message, { cause: error });
    }
  }

  /** Makes the sequence hold `tokens`, evaluating only what it lacks, in steps short enough to notice an abort. */
  async #read(sequence: LlamaContextSequence, tokens: Token[], signal: AbortSignal | undefined): Promise<void> {
    await sequence.adaptStateToTokens(tokens, false);
    for (let at = sequence.nextTokenIndex; at < tokens.length; at += this.#step) {
      signal?.throwIfAborted();
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + this.#step));
    }
  }
}

/** The length of the prefix that two lists share. */
function shared(a: Token[], b: Token[]): number {
  const differs = a.findIndex((token, at) => token !== b[at]);
  return differs < 0 ? a.length : differs;
}
