import type { Model, ModelRequest } from "../../model/model.js";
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

const MOST_TOKENS = 6;

/**
 * Whether a model that tells its likeliest tokens takes a suggestion. It need not write the query out: its reply is
 * begun with what the two have in common, and the token that it would write next decides.
 */
export async function takes(
  model: Model,
  request: ModelRequest,
  offer: Offer & { suggestion: string },
): Promise<boolean> {
  const [kept = "", taken = ""] = [offer.draft, offer.suggestion].map((sql) => `${OPENING}${sql};`);
  let same = 0;
  while (same < kept.length && kept[same] === taken[same]) same++;
  // Tokens begin with their space, and a word may be split anywhere.
  let begin = kept.slice(0, same).replace(/(?<!\n)(\s*\p{L}*|[^\p{L}\d\s]+)$/u, "");
  if (begin.length < OPENING.length) begin = OPENING;

  for (let tokens = 0; tokens < MOST_TOKENS; tokens++) {
    const { text, forks = [] } = await model.reply({ ...withOffer(request, offer), begin, stop: [], maxTokens: 1 });
    const likeliest = [text, ...forks.toSorted((a, b) => b.odds - a.odds).map((fork) => fork.text)];
    const next = likeliest.find((each) => each !== begin && (kept.startsWith(each) || taken.startsWith(each)));
    if (!next || !taken.startsWith(next)) return false;
    if (!kept.startsWith(next)) return true;
    begin = next;
  }
  return false;
}
