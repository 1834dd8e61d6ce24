import { createHash, randomInt } from "node:crypto";
import type { LlamaContextSequence, Token } from "node-llama-cpp";
import type { Fork, ModelRequest, Reply } from "../model.js";
import { Transcript } from "../transcript.js";
import { type Likely, Lookahead } from "./lookahead.js";

const FORKS = { most: 5, leastOdds: 0.01 };

/**
 * Writes a reply of at most `limit` tokens. The sequence holds the whole prompt but for its `last` token. llama.cpp is
 * asked only for its likeliest tokens, and the choice is made here, so that those passed over are known.
 */
export async function write(
  sequence: LlamaContextSequence,
  last: Token,
  seen: Token[],
  limit: number,
  request: ModelRequest,
): Promise<Omit<Reply, "inputTokens">> {
  const { model } = sequence;
  const { allows, signal, temperature = 0, seed = randomInt(2 ** 32) } = request;
  const transcript = new Transcript(request, request.begin);
  const shown = [...sequence.contextTokens, last].slice(-8);
  // Tokens that end in the middle of a character wait here for the rest of it.
  let waiting: Token[] = [];
  const textWith = (...tokens: Token[]) => model.detokenize([...waiting, ...tokens], false, shown.slice(-8));
  const allowed = (token: Token) => !allows || allows(transcript.text + textWith(token).replace(/\uFFFD+$/, ""));

  let outputTokens = 0;
  const forks: Fork[] = [];
  let ended = false;
  let token = last;
  const steps = new Lookahead(sequence, seen);
  try {
    while (!ended && outputTokens < limit) {
      const likely = await steps.after(token);
      signal?.throwIfAborted();
      if (!likely) break;
      token = choose(likely, temperature, `${seed} ${outputTokens++}`);
      if (!model.isEogToken(token) && !allowed(token)) {
        // Ending the reply is no substitute: half a statement may well run.
        token = [...likely.keys()].find((other) => !model.isSpecialToken(other) && allowed(other)) ?? token;
      }
      for (const [other, chance] of [...likely].slice(0, FORKS.most)) {
        const odds = chance / (likely.get(token) ?? 1);
        if (other === token || odds < FORKS.leastOdds || model.isSpecialToken(other) || !allowed(other)) continue;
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
    forks: forks.filter(({ text }) => !text.includes("\uFFFD")),
  };
}

/** The same `draw` gives the same choice. */
function choose(likely: Likely, temperature: number, draw: string): Token {
  const [best, highest] = likely.entries().next().value as [Token, number];
  if (temperature <= 0) return best;
  const weights = [...likely].map(([token, p]) => ({ token, weight: (p / highest) ** (1 / temperature) }));
  const chance = createHash("sha256").update(draw).digest().readUInt32LE() / 2 ** 32;
  let left = chance * weights.reduce((total, { weight }) => total + weight, 0);
  for (const { token, weight } of weights) {
    left -= weight;
    if (left < 0) return token;
  }
  return best;
}
