import type { Reply, ToolCall } from "../model/model.js";
import { unfenced } from "../model/written-calls.js";
import { outlineWrites } from "../sql/outline.js";
import type { Task } from "./task.js";
import { argumentIn, TOOLS } from "./tools.js";

const FIELD_START = String.raw`(?:{\s*\\?["']?|,\s*\\?["'])(?:sql|query)\\?["']?\s*:\s*\\?["']?`;
const FIELD_END = String.raw`\\?"\s*(?:,?\s*}|,\s*"\w+"\s*:|$)|}?\s*$`;
const SQL_FIELD = new RegExp(`${FIELD_START}(.*?)(?:${FIELD_END})`, "gs");
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/**
 * Leaves a gap for each write in a reply that will never be tried: it is cut off, in broken JSON, or sent to a tool that
 * does not exist. `calls` are those that could be read. It gives what to tell the model, or "" if none was lost.
 */
export function noteLostWrites({ noteLost }: Task, reply: Reply, calls: ToolCall[]): string {
  if (!noteLost) return "";
  const lost = [
    ...calls.flatMap((call) => lostIn(call, reply.cutOff)),
    ...(reply.calls.length > 0 ? [] : lostInText(reply, calls)),
  ];
  const reason = reply.cutOff ? "The model's reply was cut off." : "The model's call could not be read.";
  return lost.map((sql) => noteLost(unfenced(sql), reason)).at(-1) ?? "";
}

function lostInText({ text, cutOff }: Reply, written: ToolCall[]): string[] {
  const fields = sqlFields(text);
  // Some servers drop a call that the output limit has cut, and leave no trace of it.
  if (fields.length + written.length === 0) return cutOff || /"run_query"/.test(text) ? [""] : [];
  const read = written.flatMap(({ input }) => textsIn(input));
  return fields.length > written.length ? fields.filter((sql) => !read.includes(sql) && mayBeWrite(sql)) : [];
}

function lostIn({ name, input }: ToolCall, cutOff: boolean): string[] {
  const tool = TOOLS.find((known) => known.name === name);
  if (tool && (name !== "run_query" || (!cutOff && argumentIn(input, tool)))) return [];
  const texts = textsIn(input);
  // Too little of the call arrived to tell a read from a write.
  if (tool && texts.length === 0) return [""];
  return texts.filter((text) => (tool ? mayBeWrite(text) : outlineWrites(text).length > 0));
}

function mayBeWrite(sql: string): boolean {
  return outlineWrites(sql).length > 0 || !/^\W*(sel|explain|show|table|values)/i.test(unfenced(sql));
}

/** The strings in a call's input, which is bare text if its JSON does not parse. */
function textsIn(input: unknown): string[] {
  if (typeof input === "string") return /^\s*[{[]/.test(input) ? sqlFields(input) : [input];
  return typeof input === "object" && input ? Object.values(input).flatMap(textsIn) : [];
}

/** Each `"sql": "…` in text that is no JSON, up to the quote that ends its value, or else to the end. */
function sqlFields(text: string): string[] {
  const unescaped = (_: string, letter: string): string => ESCAPES[letter] ?? letter;
  return [...text.matchAll(SQL_FIELD)].map(([, sql = ""]) => sql.replace(/\\(.)/g, unescaped));
}
