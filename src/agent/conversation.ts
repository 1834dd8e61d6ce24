import { ModelError, messageOf, UsageError } from "../errors.js";
import { gatewayFor, type Source } from "../gateway/database.js";
import { wholeNumber } from "../gateway/limits.js";
import type { Model } from "../model/model.js";
import { type ModelOptions, openModel } from "../model/open.js";
import { schemaChanges } from "../schema/changes.js";
import { Knowledge } from "../schema/knowledge.js";
import type { SessionKey, SessionStore } from "../store/store.js";
import type { Turn, Usage } from "../store/turn.js";
import { type Answer, answerOf } from "./answer.js";
import { brief, schemaRoom } from "./briefing.js";
import type { EditAnswer, EditOptions } from "./editing.js";
import type { Emit } from "./events.js";
import { recollect } from "./history.js";
import { type Inquiry, type InquiryOptions, openInquiry } from "./inquiry.js";
import { runLoop } from "./loop.js";
import type { Finding, Task } from "./task.js";

/**
 * The model, the limits and the privacy of a question. All are optional.
 *
 * @example
 * const options: Options = { provider: "anthropic", private: ["users.email"], maxRows: 200 };
 */
export interface Options extends ModelOptions, InquiryOptions {
  /** How many times the model may be called for one question. Default 12. */
  maxSteps?: number | undefined;
  /** Reads the schema anew first. Otherwise a `Database` reads it once, for its first question. */
  refreshSchema?: boolean | undefined;
  /** @internal False: a model without tools is not called to word its result. */
  wording?: boolean | undefined;
}

/**
 * The options of every turn, and where the turns are kept.
 *
 * @example
 * const options: ConversationOptions = { store: await openStore(), session: "sales" };
 */
export interface ConversationOptions extends Options {
  /** Where each turn is saved, and earlier ones are loaded from. Without one, nothing is stored. */
  store?: SessionStore | undefined;
  /** The session's name in the store. Default "default". */
  session?: string | undefined;
  /** What the store calls the database. Default: `user@host:port/database`, or "host" for a `QueryFn`. */
  database?: string | undefined;
}

/**
 * Questions and edits that may refer to earlier ones. A call's options override the conversation's.
 *
 * @example
 * const chat: Conversation = await converse(db);
 * await chat.ask("who ordered most?", { maxRows: 10 });
 */
export interface Conversation {
  /** Every turn so far, oldest first. */
  readonly turns: readonly Turn[];
  /** As `answer`, with the earlier turns in mind. */
  ask(question: string, options?: Options): Promise<Answer>;
  /** As `edit`, with the earlier turns in mind. */
  edit(instruction: string, options?: Options & EditOptions): Promise<EditAnswer>;
  /** Reads the schema again, and gives a line for each table, column or key that changed. */
  refreshSchema(options?: Pick<Options, "signal">): Promise<string[]>;
  /** @internal Adds a turn that no model took part in, or one that a front end has taken itself. */
  record(turn: Omit<Turn, "at">, options?: Options): Promise<void>;
  /** @internal The database as the next question would meet it. */
  inquire(options?: Options): Promise<Inquiry>;
}

const DEFAULT_STEPS = 12;
const LONGEST_QUESTION = 20_000;

/** A `Database` is one database for life. A host's function may serve another tenant on each call. */
const knowledgeOf = new WeakMap<object, Knowledge>();

/**
 * Starts a conversation, or with a `store` resumes one.
 *
 * @example
 * const chat = await converse(db, { store: await openStore(), session: "sales" });
 * await chat.ask("revenue this year");
 * await chat.ask("now by country");
 */
export async function converse(source: Source, options: ConversationOptions = {}): Promise<Conversation> {
  const label = gatewayFor(source, options).label;
  const key = { database: options.database ?? label ?? "host", name: options.session ?? "default" };
  return new Chat(source, options, key, (await options.store?.load(key)) ?? []);
}

class Chat implements Conversation {
  readonly #source: Source;
  readonly #options: ConversationOptions;
  readonly #key: SessionKey;
  #model: Model | undefined;
  #toldOf: unknown;

  constructor(
    source: Source,
    options: ConversationOptions,
    key: SessionKey,
    readonly turns: Turn[],
  ) {
    this.#source = source;
    this.#options = options;
    this.#key = key;
  }

  async ask(question: string, options: Options = {}): Promise<Answer> {
    const { task, usage } = await this.#prepare(question, options, false);
    const finding = await this.#run(task);
    return answerOf(await this.#finish("question", task, finding, usage, options));
  }

  async edit(instruction: string, options: Options & EditOptions = {}): Promise<EditAnswer> {
    const { runEdit } = await import("./editing.js");
    const { task, usage } = await this.#prepare(instruction, options, true);
    const { finding, ...outcome } = await runEdit(task, (each) => this.#run(each), this.#with(options));
    return { ...answerOf(await this.#finish("edit", task, finding, usage, options)), ...outcome };
  }

  async refreshSchema(options: Pick<Options, "signal"> = {}): Promise<string[]> {
    const gateway = gatewayFor(this.#source, this.#with(options));
    const before = await this.#knowledge(false).snapshot(gateway);
    const knowledge = new Knowledge();
    const after = await knowledge.snapshot(gateway);
    if (!after) throw knowledge.failure;
    knowledgeOf.set(this.#owner, knowledge);
    return schemaChanges(before, after);
  }

  async record(turn: Omit<Turn, "at">, options: Options = {}): Promise<void> {
    const whole = { at: new Date().toISOString(), ...turn };
    this.turns.push(whole);
    try {
      await this.#options.store?.append(this.#key, whole);
    } catch (error) {
      // The answer is still good, and an edit has still been applied.
      (options.onEvent ?? this.#options.onEvent)?.({
        type: "notice",
        text: `This turn was not saved. ${messageOf(error)}`,
      });
    }
  }

  async inquire(options: Options = {}): Promise<Inquiry> {
    const knowledge = this.#knowledge(
      options.refreshSchema ?? (this.#options.refreshSchema && this.turns.length === 0),
    );
    const inquiry = await openInquiry(this.#source, knowledge, this.#with(options));
    if (knowledge.failure && this.#toldOf !== knowledge.failure) {
      this.#toldOf = knowledge.failure;
      inquiry.emit({ type: "notice", text: `The schema could not be read: ${knowledge.failure.message}` });
    }
    return inquiry;
  }

  /** An option that a call leaves undefined must not lift the conversation's: it may be `private`. */
  #with<Given extends Options>(given: Given): ConversationOptions & Given {
    const set = Object.entries(given).filter(([, value]) => value !== undefined);
    return { ...this.#options, ...(Object.fromEntries(set) as Given) };
  }

  get #owner(): object {
    return typeof this.#source === "function" ? this : this.#source;
  }

  #knowledge(fresh: boolean | undefined): Knowledge {
    const knowledge = (!fresh && knowledgeOf.get(this.#owner)) || new Knowledge();
    knowledgeOf.set(this.#owner, knowledge);
    return knowledge;
  }

  async #prepare(text: string, given: Options, forWriting: boolean): Promise<{ task: Task; usage: Usage }> {
    const question = checkedQuestion(text);
    const options = this.#with(given);
    const maxSteps = wholeNumber("maxSteps", options.maxSteps ?? DEFAULT_STEPS);
    options.signal?.throwIfAborted();
    // The model loads while the schema is read. If either fails, the other is stopped.
    const failed = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, failed.signal]) : failed.signal;
    const [opened, inquiry] = await Promise.all([this.#open(options, given, signal), this.inquire(given)]).catch(
      (error) => {
        failed.abort(error);
        throw error;
      },
    );
    const usage: Usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
    const model = metered(opened, usage, inquiry.emit);
    const briefing = await brief(inquiry, question, {
      room: schemaRoom(model),
      terse: !model.callsTools,
      forWriting,
      earlier: this.turns,
    });
    const past = recollect(this.turns, inquiry.privacy);
    return { task: { inquiry, model, question, briefing, past, maxSteps, wording: options.wording ?? true }, usage };
  }

  async #open(options: Options, given: Options, signal: AbortSignal): Promise<Model> {
    const model = await openModel(options, { onEvent: options.onEvent, signal });
    if (model.name !== this.#model?.name) options.onEvent?.({ type: "model", name: model.name });
    const lacksTools = model.name === this.#model?.name && !this.#model.callsTools && !given.baseUrl;
    this.#model = lacksTools ? withoutTools(model) : model;
    return this.#model;
  }

  async #run(task: Task): Promise<Finding> {
    if (!task.model.callsTools) return (await import("./small/drafts.js")).runDrafts(task);
    try {
      return await runLoop(task);
    } catch (error) {
      if (!(error instanceof ModelError && error.code === "model_no_tools")) throw error;
      this.#model &&= withoutTools(this.#model);
      const model = withoutTools(task.model);
      const wanted = { room: schemaRoom(model), terse: true, forWriting: !!task.write, earlier: this.turns };
      return this.#run({ ...task, model, briefing: await brief(task.inquiry, task.question, wanted) });
    }
  }

  async #finish(
    kind: Turn["kind"],
    task: Task,
    finding: Finding,
    usage: Usage,
    options: Options,
  ): Promise<Omit<Turn, "at">> {
    const { answer, results, warnings } = finding;
    const turn = {
      kind,
      question: task.question,
      answer,
      results,
      warnings,
      usage,
      privacy: task.inquiry.privacy.digest,
    };
    await this.record(turn, options);
    return turn;
  }
}

function checkedQuestion(text: unknown): string {
  if (typeof text !== "string" || text.trim() === "")
    throw new UsageError("invalid_question", "The question is empty.");
  if (text.length <= LONGEST_QUESTION) return text.trim();
  throw new UsageError(
    "invalid_question",
    `The question has ${text.length} characters, over the limit of ${LONGEST_QUESTION}.`,
  );
}

function withoutTools(model: Model): Model {
  return {
    name: model.name,
    contextTokens: model.contextTokens,
    callsTools: false,
    reply: (request) => model.reply(request),
  };
}

function metered(model: Model, usage: Usage, emit: Emit): Model {
  return {
    ...withoutTools(model),
    callsTools: model.callsTools,
    async reply(request) {
      const reply = await model.reply(request);
      usage.calls++;
      usage.inputTokens += reply.inputTokens;
      usage.outputTokens += reply.outputTokens;
      emit({ type: "usage", inputTokens: reply.inputTokens, outputTokens: reply.outputTokens });
      return reply;
    },
  };
}
