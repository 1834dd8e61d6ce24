import type { Model } from "../model/model.js";
import type { Result, Turn } from "../store/turn.js";
import type { Briefing } from "./briefing.js";
import type { QueryContext } from "./context.js";
import type { Recollection } from "./history.js";
import type { ToolResult } from "./tools.js";

/** One question or instruction, with all that a model needs to take it on. */
export interface Task {
  kind: "question" | "edit";
  context: QueryContext;
  model: Model;
  question: string;
  briefing: Briefing;
  /** The turns before it, and what the model may see of them. */
  earlier: Turn[];
  past: Recollection[];
  maxSteps: number;
  /** Whether a model without tools puts its result into words. */
  wording: boolean;
  /** Present in an edit. It takes a write, and gives undefined for any other statement. */
  write?: ((sql: string) => Promise<ToolResult | undefined>) | undefined;
  /** Present in an edit. It is told of a write that did not arrive whole, and gives what the model should read. */
  noteLost?: ((sql: string, reason: string) => string) | undefined;
}

export interface Finding {
  answer: string;
  /** The statements that ran, in order. */
  results: Result[];
  warnings: string[];
}
