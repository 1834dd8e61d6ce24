/** What the agent needs of a language model, whoever serves it. */
export interface Model {
  /** For people: "openai gpt-…", "built-in SmolLM2-…". */
  readonly name: string;
  /** How many tokens a request and its reply may hold together. */
  readonly contextTokens: number;
  /** False for a model that is known to have no tool calling. A server that turns out to lack it throws `model_no_tools`. */
  readonly callsTools: boolean;
  reply(request: ModelRequest): Promise<Reply>;
}

export interface ModelRequest {
  /** The part that is the same from question to question, and so worth caching. */
  system: string;
  /** The end of the system prompt, which changes too often to be cached. */
  addendum?: string;
  /** Worked exchanges that follow `system`, and are as stable as it is. */
  examples?: Message[];
  messages: Message[];
  tools?: ToolSpec[];
  /**
   * Words put in the model's mouth. Where the server can do that, `Reply.text` starts with them;
   * where it cannot, they are left out, as is `stop`, and the model replies freely.
   */
  begin?: string;
  /** The reply ends before the first of these that the model writes after `begin`. */
  stop?: string[];
  maxTokens?: number;
  signal?: AbortSignal | undefined;
  onText?: (piece: string) => void;
}

export type Message =
  | { role: "user"; text: string }
  | { role: "assistant"; text: string; calls?: ToolCall[] /** `Reply.raw`, handed back. */; raw?: unknown }
  | { role: "tool"; call: ToolCall; text: string; failed?: boolean };

export interface ToolSpec {
  name: string;
  description: string;
  /** The JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface ToolCall {
  id: string;
  name: string;
  /** Parsed JSON; the bare text if the model's JSON does not parse. */
  input: unknown;
}

export interface Reply {
  text: string;
  calls: ToolCall[];
  /** The model hit its output limit, so the text or the last call may be a fragment. */
  cutOff: boolean;
  inputTokens: number;
  outputTokens: number;
  /** Whatever the provider needs to see again on the next request, such as signed reasoning. */
  raw?: unknown;
  /** Where the model can tell: the other ways in which the reply might well have gone on. */
  forks?: Fork[];
  /** Where it can tell: how likely it found what it wrote, as a natural logarithm. */
  logProbability?: number;
}

export interface Fork {
  /** The reply up to and with a token that was not chosen. It can be given back as `begin`. */
  text: string;
  /** That token's probability, over that of the one that was written. */
  odds: number;
}

/** What a model reports while it is being fetched, prepared or waited for. */
export type ModelEvent =
  { type: "notice"; text: string } | { type: "progress"; label: string; done: number; total: number };

/** Who is waiting for a model to open, and listens to it afterwards. */
export interface ModelContext {
  onEvent?: ((event: ModelEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** The system prompt for a server that takes one piece of text. */
export function systemText({ system, addendum }: ModelRequest): string {
  return addendum ? `${system}\n\n${addendum}` : system;
}

/** A cautious guess: schemas and SQL run at about three characters a token, and other scripts at three bytes. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}
