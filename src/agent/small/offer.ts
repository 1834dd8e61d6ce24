import type { Model, ModelRequest } from "../../model/model.js";
import { NO_QUERY } from "./examples.js";
import { fenced, OPENING } from "./prompt.js";

/** Why a draft is doubted, and what is suggested in its place. */
export interface Offer {
  draft: string;
  reasons: string[];
  suggestion?: string | undefined;
}

/** The request that follows a draft, and puts an offer to the model. */
export function withOffer(request: ModelRequest, { draft, reasons, suggestion }: Offer): ModelRequest {
  const told = [...new Set(reasons)].join(" ");
  const text = `${told}${suggestion ? `\nSuggested:\n${fenced(suggestion)}` : ""}\nWrite the final query.`;
  const messages: ModelRequest["messages"] = [
    ...request.messages,
    { role: "assistant", text: fenced(draft) },
    { role: "user", text },
  ];
  return { ...request, messages };
}

/** Whether a model that tells its likeliest tokens takes a suggestion, after reading the doubts. */
export function takes(model: Model, request: ModelRequest, offer: Offer & { suggestion: string }): Promise<boolean> {
  return prefers(model, withOffer(request, offer), offer.suggestion, offer.draft);
}

/** Whether it would rather decline. Shown its own draft it mostly copies that, so the doubt is added to the question. */
export function declines(model: Model, request: ModelRequest, draft: string, doubt: string): Promise<boolean> {
  const text = `${request.messages.at(-1)?.text}\n(${doubt} If the database does not hold the answer, write ${NO_QUERY}.)`;
  return prefers(model, { ...request, messages: request.messages.with(-1, { role: "user", text }) }, NO_QUERY, draft);
}

const MOST_TOKENS = 6;

/** The model need not write a query out: its reply is begun with what the two share, and the next token decides. */
async function prefers(model: Model, request: ModelRequest, suggestion: string, draft: string): Promise<boolean> {
  const [kept = "", taken = ""] = [draft, suggestion].map((sql) => `${OPENING}${sql};`);
  let same = 0;
  while (same < kept.length && kept[same] === taken[same]) same++;
  // Tokens begin with their space, and a word may be split anywhere.
  let begin = kept.slice(0, same).replace(/(?<!\n)(\s*\p{L}*|[^\p{L}\d\s]+)$/u, "");
  if (begin.length < OPENING.length) begin = OPENING;

  for (let tokens = 0; tokens < MOST_TOKENS; tokens++) {
    const { text, forks = [] } = await model.reply({ ...request, begin, stop: [], maxTokens: 1 });
    const likeliest = [text, ...forks.toSorted((a, b) => b.odds - a.odds).map((fork) => fork.text)];
    const next = likeliest.find((each) => each !== begin && (kept.startsWith(each) || taken.startsWith(each)));
    if (!next || !taken.startsWith(next)) return false;
    if (!kept.startsWith(next)) return true;
    begin = next;
  }
  return false;
}
