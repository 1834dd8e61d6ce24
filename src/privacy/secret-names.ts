import { memoize } from "../memoize.js";
import { singular, wordsOf } from "../schema/words.js";

const SECRET = new RegExp(
  [
    "pass(word|wd|phrase|code|hash)|secret(?!ar)|credential",
    "(^|_)(pwd?|pass|otp|totp|salt|jwt|cvv|cvc)(_|$)|(^|_)pin(_hash)?$",
    "token(_|$|hash)|(access|refresh|auth|api)_?tokens",
    "(api|access|private|auth|signing|encryption|ssh|licen[cs]e|session|master|hmac|stripe|webhook|hashed)_?key",
    "(^|_)key_(hash|digest)|(recovery|backup|reset)_codes?",
    "(^|_)(encrypted|cipher_?text|enc)(_|$)",
  ].join("|"),
);
const ABOUT_A_SECRET =
  /_(id|at|on|date|count|type|used|expiry|expires|length|required|enabled|rate|by|version|algorithm)$/;
/** In a table such as `api_keys`, these hold what it is named for. */
const THE_THING_ITSELF = /^(key|value|hash|digest|code)$/;

/** Every column is judged several times for each question. */
const classify = memoize(20_000, (column) => {
  const name = wordsOf(column).join("_");
  if (ABOUT_A_SECRET.test(name)) return "plain";
  return SECRET.test(name) ? "secret" : THE_THING_ITSELF.test(name) ? "as its table" : "plain";
});

/** `type` is the column's, where it is known: a date, a flag or a measure is no secret, whatever it is called. */
export function looksSecret(column: string, type = "", table = ""): boolean {
  const kind = classify(column);
  if (kind === "plain" || /^(boolean|date|timestamp|real|double)/.test(type)) return false;
  return kind === "secret" || SECRET.test(wordsOf(table).map(singular).join("_"));
}
