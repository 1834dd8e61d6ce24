export const HOSTED_MODELS = {
  openai: { big: "gpt-6.1-sol", small: "gpt-6-luna" },
  anthropic: { big: "claude-opus-5-5", small: "claude-haiku-5-5" },
};

/** What a model is taken to hold, if nothing more is known. */
export const USUAL_CONTEXT = 32_768;

/** What every model of a family holds at the least. The first match counts. */
const CONTEXTS: [RegExp, number][] = [
  [/claude/, 200_000],
  [/gpt-3\.5/, 16_385],
  [/gpt-4(-0|$)/, 8192],
  [/gpt-4|gpt-.*chat/, 128_000],
  [/gpt-[5-9]/, 272_000],
  [/^o\d|gemini/, 128_000],
];

export function contextOf(modelId: string): number {
  return CONTEXTS.find(([family]) => family.test(modelId))?.[1] ?? USUAL_CONTEXT;
}
