import type { Variables } from "./dotenv.js";
import type { Layer } from "./table.js";

/**
 * Says so if `.env` names a server that would be sent a key from the real environment. The file comes with the working
 * directory, which may be a stranger's repository; the key does not.
 */
export function keyAtRisk(
  { provider, baseUrl }: Layer,
  real: Variables,
  dotenv: Variables,
  baseUrlInDotenv: boolean,
): string | undefined {
  const inDotenv = (name: string): boolean => name in dotenv && !(name in real);
  const mayUse = (name: Layer["provider"]): boolean => provider === undefined || provider === name;
  const routes: [address: string, key: string, taken: boolean][] = [
    ["PGTALK_BASE_URL", "PGTALK_API_KEY", baseUrlInDotenv && provider !== "local"],
    ["PGTALK_BASE_URL", "ANTHROPIC_API_KEY", baseUrlInDotenv && provider === "anthropic" && !dotenv.PGTALK_API_KEY],
    [
      "OPENAI_BASE_URL",
      "OPENAI_API_KEY",
      inDotenv("OPENAI_BASE_URL") && mayUse("openai") && (!baseUrl || baseUrl === dotenv.OPENAI_BASE_URL?.trim()),
    ],
    ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", inDotenv("ANTHROPIC_BASE_URL") && mayUse("anthropic") && !baseUrl],
    ["HF_ENDPOINT", "HF_TOKEN", inDotenv("HF_ENDPOINT") && (provider === "local" || (!provider && !baseUrl))],
  ];
  const [address, key] = routes.find(([, key, taken]) => taken && key in real) ?? [];
  return (
    address &&
    `${address} in .env names a server that would be sent the ${key} of your environment. If you trust it, set both in the environment or both in .env; if not, remove that line.`
  );
}
