import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf, UsageError } from "../errors.js";

const label = z.union([z.string().min(1), z.number()]).transform(String);
const optional = <T extends z.ZodType>(type: T) => type.nullish().transform((value) => value ?? undefined);

const CASE = z
  .object({
    id: optional(label),
    question: z.string().trim().min(1),
    category: optional(z.string()),
    hint: optional(z.string()),
    gold: optional(z.union([z.array(z.string()), z.string().transform((sql) => [sql])])),
    tables: optional(z.array(z.string()).min(1)),
    ordered: optional(z.boolean()),
    conversation: optional(label),
  })
  .refine((each) => each.gold || each.tables, { path: ["gold"], error: "it is missing" });

export type Case = z.output<typeof CASE> & {
  id: string;
  /** The name of its file, without the ending. */
  database: string;
};

export interface QuestionSet {
  /** Each holds the cases of one conversation, in order, or a single case. */
  conversations: Case[][];
  /** The path of each database's NAME.sql, where it has one. */
  scripts: Map<string, string>;
}

/** Reads every NAME.jsonl in a folder, or only those `named`. */
export async function readSet(folder: string, named?: string[]): Promise<QuestionSet> {
  const files = await readdir(folder).catch((error) =>
    refuse(`Cannot read the folder ${folder}: ${messageOf(error)}.`),
  );
  const ending = (suffix: string): [string, string][] =>
    files
      .filter((file) => file.toLowerCase().endsWith(suffix) && !file.startsWith("."))
      .sort()
      .map((file) => [file.slice(0, -suffix.length), join(folder, file)]);
  const all = ending(".jsonl");
  const unknown = named?.find((name) => !all.some(([database]) => database === name));
  if (unknown !== undefined) refuse(`${folder} has no ${unknown}.jsonl.`);

  const conversations = new Map<unknown, Case[]>();
  const scripts = new Map<string, string>();
  for (const [database, path] of all.filter(([name]) => named?.includes(name) ?? true)) {
    const script = ending(".sql").find(([name]) => name.toLowerCase() === database.toLowerCase());
    if (script) scripts.set(database, script[1]);
    for (const each of await readCases(path, database)) {
      const key = each.conversation === undefined ? each : `${database}\0${each.conversation}`;
      conversations.set(key, [...(conversations.get(key) ?? []), each]);
    }
  }
  if (conversations.size === 0) refuse(`${folder} holds no cases. Put them in NAME.jsonl, one JSON object a line.`);
  return { conversations: [...conversations.values()], scripts };
}

export async function readSetFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error) => refuse(`Cannot read ${path}: ${messageOf(error)}.`));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return refuse(`${path} is not UTF-8 text. Save it as UTF-8.`);
  }
}

async function readCases(path: string, database: string): Promise<Case[]> {
  return (await readSetFile(path)).split(/\r\n?|\n/).flatMap((line, index): Case[] => {
    if (!line.trim()) return [];
    const place = `${path}, line ${index + 1}`;
    const { data, error } = CASE.safeParse(jsonAt(place, line));
    if (data) return [{ ...data, id: data.id ?? `${database}-${index + 1}`, database }];
    const [issue] = error.issues;
    return refuse(`${place}: ${issue?.path.length ? `"${issue.path.join(".")}" is wrong: ` : ""}${issue?.message}.`);
  });
}

function jsonAt(place: string, line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (error) {
    return refuse(`${place} is not JSON: ${messageOf(error)}. Write one whole JSON object a line.`);
  }
}

/**
 * Exactly `limit` cases, spread evenly and the same on every run. A follow-up makes no sense without the turns before
 * it, so conversations are taken whole, but for the last.
 */
export function spread(conversations: Case[][], limit: number): Case[][] {
  const total = conversations.flat().length;
  if (limit >= total) return conversations;
  for (let count = Math.ceil((limit * conversations.length) / total); ; count++) {
    const step = conversations.length / count;
    const chosen = Array.from({ length: count }, (_, index) => conversations[Math.floor((index + 0.5) * step)] ?? []);
    if (chosen.flat().length < limit) continue;
    let left = limit;
    return chosen.flatMap((cases) => {
      const kept = cases.slice(0, left);
      left -= kept.length;
      return kept.length > 0 ? [kept] : [];
    });
  }
}

function refuse(message: string): never {
  throw new UsageError("invalid_question_set", message);
}
