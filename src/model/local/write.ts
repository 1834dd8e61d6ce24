import type { LlamaContextSequence, Token } from "node-llama-cpp";
import type { Fork, ModelRequest, Reply } from "../model.js";
import { Transcript } from "../transcript.js";
import { Lookahead } from "./lookahead.js";

const FORKS = { most: 5, leastOdds: 0.01 };

/**
 * Writes a reply of at most `limit` tokens. The sequence holds the whole prompt but for its `last` token. The likeliest
 * token is always taken, and those that came close are noted as forks.
 */
export async function write(
  sequence: LlamaContextSequence,
  last: Token,
  seen: Token[],
  limit: number,
  request: ModelRequest,
): Promise<Omit<Reply, "inputTokens">> {
  const { model } = sequence;
  const transcript = new Transcript(request, request.begin);
  const shown = [...sequence.contextTokens, last].slice(-8);
  // Tokens that end in the middle of a character wait here for the rest of it.
  let waiting: Token[] = [];
  const textWith = (...tokens: Token[]) => model.detokenize([...waiting, ...tokens], false, shown.slice(-8));

  let outputTokens = 0;
  let logProbability = 0;
  const forks: Fork[] = [];
  let ended = false;
  let token = last;
  const steps = new Lookahead(sequence, seen);
  try {
    while (!ended && outputTokens < limit) {
      const likely = await steps.after(token);
      request.signal?.throwIfAborted();
      const [best, ...others] = [...(likely ?? [])].slice(0, FORKS.most);
      if (!best) break;
      token = best[0];
      outputTokens++;
      logProbability += Math.log(best[1]);
      for (const [other, chance] of others) {
        const odds = chance / best[1];
        if (odds < FORKS.leastOdds || model.isSpecialToken(other)) continue;
        forks.push({ text: transcript.text + textWith(other), odds });
      }
      const piece = textWith(token);
      if (model.isEogToken(token)) ended = true;
      else if (piece.endsWith("\uFFFD") && waiting.length < 8) waiting.push(token);
      else {
        shown.push(...waiting, token);
        waiting = [];
        transcript.add(piece);
        ended = transcript.stopped;
      }
    }
  } finally {
    await steps.dropGuesses();
  }
  transcript.add(textWith());
  return {
    text: transcript.end(),
    calls: [],
    cutOff: !ended,
    outputTokens,
    logProbability,
    forks: forks.filter(({ text }) => !text.includes("\uFFFD")),
  };
}
