import type { ToolCall } from "./model.js";

// Smaller models often get the form of a tool call nearly right. These read what they meant.

/** The SQL in a code fence, or the text itself if it has none around it. */
export function unfenced(text: string): string {
  return (/^\s*```(?:[a-z]*[ \t]*\r?\n|sql\s)?([\s\S]*?)(?:```\s*)?$/i.exec(text)?.[1] ?? text).trim();
}

/** Whether text that is still arriving may turn out to be a tool call. */
export function mayBeCall(text: string): boolean {
  return /^\s*([{[<`]|$)/.test(text);
}

/**
 * The calls that a reply holds as JSON in its text: bare, fenced, in tags or after some words. With `orSql`, a reply
 * that is nothing but a fenced query is one too.
 */
export function callsInText(text: string, tools: string[], orSql: boolean): ToolCall[] {
  const isSql = orSql && /^\s*```[a-z]*\s+(select|with)\b[^`]*```\s*$/i.test(text);
  const objects = isSql ? [{ sql: unfenced(text) }] : jsonObjects(text);
  return objects
    .flatMap((object): unknown[] => (Array.isArray(object.tool_calls) ? object.tool_calls : [object]))
    .flatMap((object, index): ToolCall[] => {
      const { function: inner } = Object(object);
      const call: Record<string, unknown> = Object(typeof inner === "object" ? inner : object);
      const { name, tool, function: named, type: _, ...rest } = call;
      const bare = Object.keys(call).length === 1 && typeof call.sql === "string";
      const called = bare ? "run_query" : (name ?? tool ?? named);
      const wrapped = call.arguments ?? call.parameters ?? call.input ?? call.args;
      // An answer may quote JSON that has a name too. An unknown tool is called only by a reply that is just the call.
      if (typeof called !== "string" || !(tools.includes(called) || (wrapped && mayBeCall(text)))) return [];
      const input = typeof wrapped === "string" ? (parsed(wrapped) ?? wrapped) : (wrapped ?? rest);
      return [{ id: `written_${index}_${Math.random().toString(36).slice(2, 10)}`, name: called, input }];
    });
}

function jsonObjects(text: string): Record<string, unknown>[] {
  const objects: Record<string, unknown>[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(/(?<=[{[,:]\s*)"[^"\\]*(?:\\.[^"\\]*)*"|[{}]/g)) {
    if (token === "{" && depth++ === 0) start = index;
    if (token !== "}" || depth === 0 || --depth > 0) continue;
    const object = parsed(text.slice(start, index + 1));
    if (object) objects.push(object);
  }
  return objects;
}

/** Line breaks within a string are common there, and are no JSON. */
function parsed(json: string): Record<string, unknown> | undefined {
  const escaped = json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (string) =>
    string.replace(/[\n\r\t]/g, (blank) => JSON.stringify(blank).slice(1, -1)),
  );
  try {
    return Object(JSON.parse(escaped));
  } catch {
    return undefined;
  }
}
