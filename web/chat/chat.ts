import type { AgentEvent } from "../../src/agent/events.js";
import type { Rows } from "../../src/gateway/rows.js";
import type { AsText } from "../../src/server/result.js";
import type { StreamedEvent } from "../../src/server/routes/ask.js";
import type { Chat as SavedChat, Sheet } from "../../src/server/routes/sessions.js";
import { ApiError, get, hasCode, jsonRequest, offline, post, request, send } from "../api/client.js";
import { whenConnected } from "../api/connection.js";
import { events } from "../api/events.js";
import { Store } from "../store.js";
import { announceChange, chatRoute } from "./changes.js";
import { advance, STARTED } from "./progress.js";
import type { Pending, Prompt, Turn } from "./turn.js";

const STREAM = "text/event-stream";

type Answer = Omit<Turn, "kind" | "question" | "progress">;

const NO_ANSWER: Answer = { answer: "", queries: [], results: [], warnings: [] };

export interface ChatState {
  /** False until the saved turns are here. */
  loaded: boolean;
  /** Why they are not. */
  failure?: Error;
  /** Whether the server knows it. A chat exists from its first question, statement or sheet. */
  exists: boolean;
  title: string;
  turns: Turn[];
  /** How many turns come before `turns`, and are not loaded. */
  earlier: number;
  sheets: Sheet[];
  pending?: Pending;
}

/** One open chat: its turns, and the one under way. An answer goes on at the server when this closes. */
export class Chat extends Store<ChatState> {
  readonly #closed = new AbortController();
  /** Stops the turn that is under way. */
  #stop: () => Promise<unknown> = async () => {};

  constructor(
    readonly name: string,
    isNew: boolean,
  ) {
    super({ loaded: isNew, exists: !isNew, title: "", turns: [], earlier: 0, sheets: [] });
  }

  get busy(): boolean {
    return this.value.pending !== undefined && !this.value.pending.error;
  }

  change(changes: Partial<ChatState>): void {
    this.value = { ...this.value, ...changes };
  }

  /** The server now holds more of this chat. */
  saved(changes: Partial<ChatState> = {}): void {
    this.change({ exists: true, ...changes });
    announceChange({ name: this.name });
  }

  close(): void {
    this.#closed.abort();
  }

  /** Reads what is saved, and follows an answer that is in progress. */
  async open(): Promise<void> {
    this.change({ failure: undefined });
    await this.#untilReached(() => this.#catchUp());
  }

  /** Takes in what another tab has done to this chat. */
  async refresh(): Promise<void> {
    if (this.busy || !this.value.loaded) return;
    this.change({ pending: undefined });
    await this.open();
  }

  async loadEarlier(): Promise<void> {
    const saved = await get<AsText<SavedChat>>(`${chatRoute(this.name)}?through=${this.value.earlier}`);
    this.change({ turns: [...saved.turns.map(turnOf), ...this.value.turns], earlier: saved.earlier });
  }

  async send(prompt: Prompt): Promise<void> {
    if (this.busy) return;
    // Or the failed question would come back after a reload, below the turns that followed it.
    if (this.value.pending?.kind === "question" && prompt.kind !== "question") this.#endAnswer().catch(() => {});
    this.change({ pending: { ...prompt, progress: STARTED } });
    if (prompt.kind === "question") await this.#untilReached(() => this.#ask(prompt.text));
    else await this.#runAttached(prompt);
  }

  async stop(): Promise<void> {
    if (!this.busy) return;
    this.#changePending({ stopping: true });
    await this.#stop().catch((error) => {
      this.#changePending({ stopping: false });
      throw error;
    });
  }

  async #ask(question: string): Promise<void> {
    const body = { question, session: this.name, detach: true };
    const accepted = request("/api/ask", jsonRequest("POST", body, this.#closed.signal, STREAM));
    // A Stop that overtook its question would stop nothing.
    this.#stop = () =>
      accepted.then(
        () => this.#endAnswer(),
        () => {},
      );
    const response = await accepted;
    this.saved();
    await this.#read(response, this.#closed.signal);
  }

  /** After a lost connection, asks the server what has become of the chat, as often as it takes. */
  async #untilReached(work: () => Promise<void>): Promise<void> {
    const { signal } = this.#closed;
    for (let next = work; !signal.aborted; next = () => this.#catchUp()) {
      try {
        return await next();
      } catch (error) {
        if (signal.aborted) return;
        if (!hasCode(error, "offline")) return this.#fail(error as Error);
        await whenConnected(signal);
      }
    }
  }

  async #catchUp(): Promise<void> {
    const { signal } = this.#closed;
    const { turns: shown, earlier, pending: sent, exists } = this.value;
    const saved = await get<AsText<SavedChat>>(chatRoute(this.name), signal).catch((error) => {
      throw !exists && hasCode(error, "unknown_session") ? notReceived() : error;
    });
    // The person has sent something meanwhile, which what was read knows nothing of.
    if (!sent && this.value.pending) return;
    if (this.value.turns !== shown) return this.#catchUp();
    // Turns that are on the page stay as they are, with whatever was opened or sorted.
    const turns = saved.turns.map((turn, at) => {
      const known = shown[saved.earlier + at - earlier];
      return known?.question === turn.question ? known : turnOf(turn);
    });
    const hasGrown = saved.earlier + turns.length > earlier + shown.length;
    if (sent && !hasGrown && saved.pending?.question !== sent.text) throw notReceived();
    const pending: Pending | undefined = saved.pending && {
      kind: "question",
      text: saved.pending.question,
      progress: sent?.progress ?? STARTED,
      error: saved.pending.error && new ApiError(0, saved.pending.error),
    };
    const { title, attachments: sheets } = saved;
    this.change({ loaded: true, exists: true, title, sheets, turns, earlier: saved.earlier, pending });
    if (sent) this.saved();
    if (!this.busy) return;
    this.#stop = () => this.#endAnswer();
    const response = await request(`${chatRoute(this.name)}/answer`, jsonRequest("GET", undefined, signal, STREAM));
    // It ended between the two requests.
    await (response.status === 204 ? this.#catchUp() : this.#read(response, signal));
  }

  /** A stream always starts from its first event, so what was shown before is built anew. */
  async #read(response: Response, signal: AbortSignal): Promise<void> {
    let progress = STARTED;
    for await (const event of events<AsText<StreamedEvent> | { type: "proposal"; id: string }>(response, signal)) {
      if (event.type === "answer") return this.#finish(event);
      if (event.type === "proposal") return this.#finish({ ...NO_ANSWER, proposalId: event.id });
      progress = advance(progress, event);
      this.#changePending({ progress });
    }
    throw offline();
  }

  /** A statement or a proposal lasts as long as its request: ending that is what cancels it. */
  async #runAttached({ kind, text }: Prompt): Promise<void> {
    const stopped = new AbortController();
    const signal = AbortSignal.any([stopped.signal, this.#closed.signal]);
    this.#stop = async () => stopped.abort();
    const session = this.name;
    try {
      if (kind === "sql") {
        const start = performance.now();
        const rows = await post<Rows>("/api/sql", { sql: text, session, large: true }, signal);
        return this.#finish({ ...NO_ANSWER, queries: [text], results: [rows], tookMs: performance.now() - start });
      }
      const body = kind === "change" ? { instruction: text, session } : { sql: text, session };
      await this.#read(await request("/api/proposals", jsonRequest("POST", body, signal, STREAM)), signal);
    } catch (error) {
      // No rows matched, or the model has a question. The server has stored that as a turn, which can be replied to.
      if (hasCode(error, "no_changes")) return this.#finish(unproposed((error as Error).message));
      this.#fail(
        signal.aborted ? new ApiError(0, { name: "Stopped", code: "stopped", message: "" }) : (error as Error),
      );
    }
  }

  #finish(answer: Answer): void {
    const { pending, turns } = this.value;
    if (!pending || this.#closed.signal.aborted) return;
    const kind = pending.kind.startsWith("change") ? "edit" : pending.kind;
    const turn = { ...answer, kind, question: pending.text, progress: pending.progress };
    this.saved({ turns: [...turns, turn], pending: undefined });
  }

  #fail(error: Error): void {
    if (this.value.pending) this.#changePending({ error, stopping: false });
    else this.change({ failure: error });
  }

  #changePending(changes: Partial<Pending>): void {
    const { pending } = this.value;
    if (pending) this.change({ pending: { ...pending, ...changes } });
  }

  #endAnswer(): Promise<void> {
    return send("DELETE", `${chatRoute(this.name)}/answer`);
  }
}

function turnOf({ steps, ...turn }: AsText<SavedChat>["turns"][number]): Turn {
  return { ...turn, progress: (steps as AgentEvent[]).reduce(advance, STARTED) };
}

/** From the server's message: why there is no proposal, any warnings, and last the model's own words. */
function unproposed(message: string): Answer {
  const [own = "", ...said] = message.split(/\n(?=The model says: )/);
  const [why = "", ...notes] = own.replace(/^Nothing was proposed\./, "Nothing was changed.").split("\n");
  return { ...NO_ANSWER, answer: [why, ...said].join("\n\n"), warnings: notes.length > 0 ? [notes.join("\n")] : [] };
}

function notReceived(): ApiError {
  const message = "The connection was lost before pgtalk could take this question.";
  return new ApiError(0, { name: "NetworkError", code: "not_received", message });
}
