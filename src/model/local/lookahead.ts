import type { LlamaContextSequence, Token } from "node-llama-cpp";

/** llama.cpp's CPU kernels take rows four at a time, so a step of four tokens costs little more than a step of one. */
const GUESSES = 3;
const LONGEST_MATCH = 8;
const LIKELIEST = { generateNext: { probabilities: true, options: { temperature: 1, topK: 64, topP: 1 } } };

/** The likeliest next tokens and their probabilities, from the likeliest down. */
type Likely = Map<Token, number>;

/**
 * Feeds a sequence one token at a time. SQL mostly repeats phrases of its prompt, so each step also reads a guess at
 * the next few tokens, and a guess that comes true needs no step of its own. Guesses change the speed, not the text.
 */
export class Lookahead {
  #ahead: { token: Token; likely: Likely | undefined }[] = [];

  /** `seen` is more text to guess from, such as earlier replies. */
  constructor(
    private readonly sequence: LlamaContextSequence,
    private readonly seen: Token[],
  ) {}

  async after(token: Token): Promise<Likely | undefined> {
    if (this.#ahead[0]?.token !== token) {
      await this.dropGuesses();
      const { contextTokens, contextSize, needsCheckpoints } = this.sequence;
      // A recurrent model cannot cheaply take a token back.
      const room = needsCheckpoints ? 0 : Math.max(0, contextSize - contextTokens.length - 2);
      const tokens = [token, ...guess([...this.seen, ...contextTokens, token], Math.min(GUESSES, room))];
      const outputs = await this.sequence.controlledEvaluate(tokens.map((each) => [each, LIKELIEST]));
      this.#ahead = tokens.map((each, at) => ({ token: each, likely: outputs[at]?.next.probabilities }));
    }
    return this.#ahead.shift()?.likely;
  }

  async dropGuesses(): Promise<void> {
    const end = this.sequence.nextTokenIndex;
    const start = end - this.#ahead.splice(0).length;
    if (start < end) await this.sequence.eraseContextTokenRanges([{ start, end }]);
  }
}

/** Goes on with `text` as it went on the last time that it ended most alike. */
function guess<T>(text: T[], count: number): T[] {
  const all = [...text];
  for (let guessed = 0; guessed < count; guessed++) {
    let best = { at: all.length - 1, length: 0 };
    for (let at = all.length - 1; at > 0 && best.length < LONGEST_MATCH; at--) {
      let length = 0;
      while (length < Math.min(at, LONGEST_MATCH) && all[at - 1 - length] === all[all.length - 1 - length]) length++;
      if (length > best.length) best = { at, length };
    }
    all.push(all[best.at] as T);
  }
  return all.slice(text.length);
}
