import type { Privacy } from "../analysis/privacy.js";
import { estimateTokens, type Message } from "../model/model.js";
import type { Turn } from "../store/turn.js";

/** An earlier turn, as far as a model may see it. Rows are never replayed: they may be stale, and would be trusted. */
export interface Recollection {
  kind: Turn["kind"];
  question: string;
  sql?: string | undefined;
  answer?: string;
}

const RECENT_TURNS = 6;
/** Each must be checked against the catalogue, for every question. */
const TYPED_STATEMENTS = 20;

/** A turn that was taken under other privacy settings may quote, in its answer or its SQL, what is private now. */
export async function recollect(turns: Turn[], privacy: Privacy): Promise<Recollection[]> {
  const typed = turns.flatMap(({ kind, question }) => (kind === "sql" ? question : []));
  const harmless = await privacy.harmless(typed.slice(-TYPED_STATEMENTS));
  return turns.map(({ kind, question, answer, results, privacy: then }) => {
    // The user typed it for the database, and not for a model.
    if (kind === "sql") return { kind, question: harmless.has(question) ? question : "(Not shown.)" };
    return then === privacy.digest ? { kind, question, answer, sql: results.at(-1)?.sql } : { kind, question };
  });
}

/** The latest turns whole, and a summary of those before, within `room` tokens. */
export function historyMessages(past: Recollection[], room: number): Message[] {
  const messages: Message[] = [];
  const older = [...past];
  let left = room;
  while (older.length > 0 && messages.length < 2 * RECENT_TURNS) {
    const { sql, answer = "(Not shown.)", ...turn } = older.at(-1) as Recollection;
    const [asked, told] = [request(turn), sql ? `${answer}\n\n(From: ${sql})` : answer];
    const size = estimateTokens(asked + told);
    if (left - size < room / 4) break;
    left -= size;
    messages.unshift({ role: "user", text: asked }, { role: "assistant", text: told });
    older.pop();
  }
  return older.length === 0 ? messages : [...summary(older, left), ...messages];
}

/** Made by code: it costs no model call, and cannot misremember. The further back, the less is kept. */
function summary(turns: Recollection[], room: number): Message[] {
  const lines: string[] = [];
  let left = room - 40;
  for (const turn of turns.toReversed()) {
    const detailed = left > room / 2 && turn.sql;
    const line = `- ${clip(request(turn), 200)}${detailed ? ` → ${clip(detailed, 300)}` : ""}`;
    left -= estimateTokens(line) + 1;
    if (left < 0) break;
    lines.unshift(line);
  }
  const dropped = turns.length - lines.length;
  const heading = `A summary of our earlier turns${dropped > 0 ? `, less the first ${dropped}` : ""}:`;
  return [
    { role: "user", text: [heading, ...lines].join("\n") },
    { role: "assistant", text: "Noted." },
  ];
}

function request({ kind, question }: Recollection): string {
  return kind === "question" ? question : `/${kind} ${question}`;
}

function clip(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ");
  return line.length > length ? `${line.slice(0, length).toWellFormed()}…` : line;
}
