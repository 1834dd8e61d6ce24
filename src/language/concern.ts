import { isPartOf } from "../schema/naming.js";
import type { Snapshot } from "../schema/snapshot.js";

/** A question about the server, and not about its data. */
export type Concern = { kind: "health" | "activity" | "statements" } | { kind: "tuning"; sql: string | undefined };

const DATABASE = "(?:(?:the|my|our|this) )?(?:database|db|postgres(?:ql)?|server)";
const WORK =
  "(?:(?:the|my|our|this|a|any) )?(?:migration|query|statement|transaction|deploy(?:ment)?|vacuum|(?:alter|create|drop) (?:table|index)|update|delete|insert)s?";
const STUCK = "(?:blocked|stuck|hanging|waiting|frozen)";

/** Each is a whole question, so that "which patients are healthy?" and "who is blocked?" stay questions about rows. */
const PHRASES: [Concern["kind"], string[]][] = [
  [
    "activity",
    [
      `(?:what|who) is (?:blocking|holding up|locking) (?:${WORK}|${DATABASE}|(?:the |my )?\\w+ table)(?: on \\w+)?`,
      `why (?:is|are) (?:${WORK}|${DATABASE}) ${STUCK}`,
      `why does ${WORK} hang`,
      `(?:is|are) (?:anything|${WORK}) (?:blocked|stuck|waiting (?:for|on) (?:a lock|locks))`,
      `is anything blocking ${WORK}`,
      "(?:are there|show|list|any)(?: me)?(?: any| the)? (?:blocked|blocking|stuck|running|long[- ]running) (?:queries|statements|sessions|transactions)",
      `(?:what|which) (?:queries|statements|sessions) are (?:running|blocked|blocking)`,
      `what is running (?:on|in) ${DATABASE}`,
    ],
  ],
  [
    "health",
    [
      `is (?:there )?(?:anything|something) wrong(?: (?:with|in) ${DATABASE})?`,
      `what is wrong with ${DATABASE}`,
      `is (?:${DATABASE} (?:healthy|ok|okay|fine|all right|in good shape)|everything (?:ok|okay|fine|all right)(?: with ${DATABASE})?)`,
      `how (?:healthy is ${DATABASE}|is ${DATABASE}(?: doing)?)`,
      `(?:are there )?any (?:problems|issues) (?:with|in) ${DATABASE}`,
      `(?:check|show|what is) (?:the health of ${DATABASE}|${DATABASE}(?:'s)? health)`,
      `(?:run|do) a (?:database )?health ?check(?: on ${DATABASE})?`,
      "(?:are there|which|any)(?: any)? (?:(?:unused|duplicate|invalid) indexes(?: are there)?|indexes are (?:unused|duplicates?|invalid))",
    ],
  ],
  [
    "statements",
    [
      "(?:what are|show|list)(?: me)? (?:the|my|our) (?:slowest|heaviest|slow|most expensive) (?:queries|statements)",
      "(?:what|which) (?:queries|statements) are (?:slow|(?:the )?(?:slowest|heaviest))",
    ],
  ],
  [
    "tuning",
    [
      `why is (?:${DATABASE}|everything) (?:so )?slow`,
      "(?:what|which) indexes (?:should (?:i|we) (?:add|create)|are missing|do (?:i|we) need)",
    ],
  ],
];

const WHOLE = PHRASES.map(
  ([kind, forms]) => [kind, new RegExp(`^(?:${forms.join("|")})(?: (?:right )?now| today)?$`)] as const,
);
const STATEMENT =
  /(?:^|[\s:?`"])((?:select\s.*\sfrom|with\s.*\sas|update\s.*\sset|delete\s+from|insert\s+into)[\s(].*)/is;
const ABOUT_SPEED =
  /^(?:please )?(?:why\b.*\b(?:this|it|query|statement)\b.*\b(?:slow(?:ly)?|so long)|(?:how (?:can|do) (?:i|we) )?(?:tune|optimi[sz]e|speed up|make)(?: this| the| my)?(?: query| statement| sql)?(?: faster)?|(?:what|which) index(?:es)? .*\b(?:this|for))$/;
/** In a schema that has a table of these, the word means its rows. */
const AMBIGUOUS =
  /\b(?:server|database|quer(?:y|ies)|statement|transaction|session|deploy(?:ment)?|update|index(?:e)?)s?\b/g;

export function concernOf(question: string, snapshot: Pick<Snapshot, "tables"> | undefined): Concern | undefined {
  const statement = STATEMENT.exec(question);
  if (statement?.[1]) {
    const lead = normalized(question.slice(0, statement.index + 1).replace(/```(sql)?\s*$/i, ""));
    const sql = statement[1].replace(/[\s`]+$/, "").replace(/\?$/, "");
    if (ABOUT_SPEED.test(lead)) return { kind: "tuning", sql };
    // "Why is SELECT … so slow?"
    const enclosed = /^why is$/.test(lead) && /^(.*?)[`\s]+(?:so )?slow$/is.exec(sql)?.[1];
    return enclosed ? { kind: "tuning", sql: enclosed } : undefined;
  }
  const text = normalized(question);
  const [kind] = WHOLE.find(([, pattern]) => pattern.test(text)) ?? [];
  const isRows = (word: string): boolean => !!snapshot?.tables.some(({ name }) => isPartOf(word, name));
  // "What is blocking my transaction?" is no question about a table of them.
  const isOwnWork = kind === "activity" && /\bmy\b/.test(text);
  if (!kind || (!isOwnWork && text.match(AMBIGUOUS)?.some(isRows))) return undefined;
  return kind === "tuning" ? { kind, sql: undefined } : { kind };
}

function normalized(text: string): string {
  return text
    .toLowerCase()
    .replace(/\b(what|who|why|how)['’]s\b/g, "$1 is")
    .replace(/\s+/g, " ")
    .replace(/^ |[ ?!.:`"]+$/g, "");
}
