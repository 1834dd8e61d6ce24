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

/** Calls of the given tools that a reply holds as JSON in its text: bare, fenced, in tags or after some words. */
export function callsInText(text: string, tools: string[]): ToolCall[] {
  return jsonObjects(text).flatMap((object, index): ToolCall[] => {
    const call = typeof object.function === "object" ? (Object(object.function) as Record<string, unknown>) : object;
    const bare = Object.keys(call).length === 1 && typeof call.sql === "string";
    const name = bare ? "run_query" : String(call.name ?? call.tool ?? call.function);
    const input = bare ? call : (call.arguments ?? call.parameters ?? call.input ?? call.args ?? call);
    const id = `written_${index}_${Math.random().toString(36).slice(2, 10)}`;
    return tools.includes(name)
      ? [{ id, name, input: typeof input === "string" ? (parsed(input) ?? input) : input }]
      : [];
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

function parsed(json: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(json));
  } catch {
    return undefined;
  }
}
