/**
 * What happens while a question is answered. More types may be added, so ignore those that you do not know.
 *
 * @example
 * function onEvent(event: AgentEvent) {
 *   if (event.type === "query") console.log(event.sql);
 * }
 */
export type AgentEvent =
  /** The model that was chosen. */
  | { type: "model"; name: string }
  /** A piece of the model's text, as it is written. It is the answer, unless a `thinking` event follows. */
  | { type: "text"; text: string }
  /** Text that turned out not to be the answer: a remark before a tool call, or a reply that was sent back. */
  | { type: "thinking"; text: string }
  /** A call of the model has ended. */
  | { type: "usage"; inputTokens: number; outputTokens: number }
  | { type: "tool"; name: string; input: unknown }
  /** A statement is about to be tried. A `result` follows. */
  | { type: "query"; sql: string }
  | { type: "result"; rowCount: number; truncated: boolean; error?: undefined }
  | { type: "result"; error: string; code: string; rowCount?: undefined }
  /** Why the next statement differs: pgtalk mended one that the server rejected, or the model took a suggestion. */
  | { type: "repair"; text: string }
  /** The server lacks a table or a column that the snapshot has. */
  | { type: "stale_schema" }
  | { type: "notice"; text: string }
  /** A download or a conversion. */
  | { type: "progress"; label: string; done: number; total: number };

export type Emit = (event: AgentEvent) => void;
