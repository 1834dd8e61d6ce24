import type { AgentEvent } from "../../agent/events.js";
import type { Turn } from "../../store/turn.js";

export interface ChatTurn extends Turn {
  /** The events that led to it. A turn that had none lacks this. */
  steps?: AgentEvent[];
}

/** The turn holds the text and the usage itself, and a download's progress is of no use afterwards. */
const PASSING = new Set<AgentEvent["type"]>(["text", "usage", "progress"]);

export function isStep({ type }: AgentEvent): boolean {
  return !PASSING.has(type);
}
