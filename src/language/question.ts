import { Query } from "../analysis/query.js";
import type { Notes } from "../notes/notes.js";
import type { Match } from "../schema/matches.js";
import type { Samples } from "../schema/samples.js";
import type { Snapshot } from "../schema/snapshot.js";
import { fold, isFiller, singular, wordsOf } from "../schema/words.js";
import { parse } from "../sql/parse.js";
import { withoutChartWords } from "./chart-request.js";

/** A question, read for what any query that answers it must hold. */
export interface Question {
  /** The question proper, without the lines that explain it. */
  line: string;
  /** In lower case, without quoted text and stored values, whose words say nothing about the query's form. */
  prose: string;
  /** The words of `prose` that may name something in the database. */
  words: string[];
  /** Only of an English question can it be said that it does not ask for something. */
  isEnglish: boolean;
  /** Each number, with the values that it may stand for. */
  numbers: { written: string; values: number[] }[];
  quoted: string[];
  matches: Match[];
  samples: Samples;
  /** All that a query may draw on, in lower case: the question, the team's notes, and recent turns with their SQL. */
  given: string;
  /** The query of the turn before. */
  previous: Query | undefined;
}

const ENGLISH = /\b(the|what|which|who|how|many|list|show|find|give|are|there|with|each|and)\b/i;
const QUOTED = /(?<![\p{L}\p{N}])["'“‘`]([^"“”`\n]{1,80}?)["'”’`](?![\p{L}\p{N}])/gu;
const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const NUMBER = new RegExp(
  `(?<![\\p{L}\\d.])(\\d+(?:,\\d{3})*(?:\\.\\d+)?)(?: ?(k|thousand|million|billion|%)(?!\\p{L}))?|\\b(${NUMBER_WORDS.slice(2).join("|")}|(?<=than )one)\\b`,
  "gu",
);
const SCALES: Record<string, number> = { k: 1e3, thousand: 1e3, million: 1e6, billion: 1e9, "%": 0.01 };

/** Words that say what to do with data, and not which data. */
const QUERY_WORDS = new Set(
  `above across after again against ago along alphabetical alphabetically already altogether always among amount
  another anyone appear around ascending average before belong below best between bottom calculate combination combined
  common compare compute contain corresponding count current data database day decreasing descending detail difference
  different display distinct during earliest else end equal ever everything exactly except exist far few fewer first
  frequent frequently full greater group happen here high higher identify include increasing info information instead
  just kind known large larger last latest later least less like long longer look low lower made make match max maximum
  mean median min minimum month more most multiple need never next none nor now number off often old older once one ones
  only order other out over overall own part past per percent percentage place popular present previous proportion
  provide quarter rank ratio recent record report respective result row same second see select several share since
  single small smaller sort specific start still substring such sum take them then thing through time today together
  too top total twice two type under unique until up use value very want way week well while whom why within without word
  go come work run buy become became speak his her him she people person live spent paid done built say got went came took gave held put let worst year yesterday yet young younger ${NUMBER_WORDS.join(" ")}`.split(
    /\s+/,
  ),
);

export function isQueryWord(word: string): boolean {
  return QUERY_WORDS.has(word) || QUERY_WORDS.has(word.replace(/s$|(?<=.{4})ing$/, "")) || /.{3}est$/.test(word);
}

/** A question, what the model is told with it, and the turns before it. */
export interface Setting {
  question: string;
  briefing: { notes: Notes; matches: Match[]; samples: Samples };
  past: { kind: string; question: string; sql?: string | undefined }[];
}

export async function readQuestion({ question, briefing, past }: Setting, snapshot: Snapshot): Promise<Question> {
  const { notes } = briefing;
  // Lines after a whole first one explain it, and need not all be used.
  const line = withoutChartWords(/^.*[.?;](?=\s*\n)/.exec(question)?.[0] ?? question);
  const matches = briefing.matches.filter(({ value }) =>
    wordsOf(line).map(singular).join("").includes(wordsOf(value).map(singular).join("")),
  );
  const earlier = past.filter((turn) => turn.kind === "question").slice(-3);
  const isTable = (value: string): boolean =>
    snapshot.tables.some(({ name }) => singular(fold(name)) === singular(fold(value)));
  const prose = matches
    .filter(({ value }) => !isTable(value))
    .map(({ value }) => wordsOf(value).join("\\W*"))
    .reduce((text, value) => text.replace(new RegExp(`\\b${value}s?\\b`, "g"), "…"), fold(line.replace(QUOTED, "…")))
    .replaceAll("’", "'");
  const sources = [
    question,
    ...notes.definitions,
    ...[...notes.examples, ...earlier].map((each) => `${each.question} ${each.sql}`),
  ];
  const sql = earlier.at(-1)?.sql;
  const statement = sql === undefined ? undefined : await parse(sql);
  return {
    line,
    prose,
    words: wordsOf(prose).filter((word) => !isFiller(word) && /^\p{L}{2}/u.test(word)),
    isEnglish: ENGLISH.test(question),
    numbers: numbersIn(prose),
    quoted: [...line.matchAll(QUOTED)].map(([, text = ""]) => text.replace(/[,.?]$/, "")),
    matches,
    samples: briefing.samples,
    given: fold(sources.join("\n")),
    previous: statement && new Query(statement, snapshot),
  };
}

export function numbersIn(text: string): Question["numbers"] {
  return [...text.matchAll(NUMBER)].map(([written, digits, scale = "", word = ""]) => {
    const value = digits ? Number(digits.replaceAll(",", "")) : NUMBER_WORDS.indexOf(word);
    return { written, values: [value, value * (SCALES[scale] ?? 1)] };
  });
}

/** The few words after a cue, which say what it applies to. */
export function wordsAfter(prose: string, cue: RegExp, most = 3): string[] {
  const found = cue.exec(prose);
  const rest = found ? wordsOf(prose.slice(found.index + found[0].length).split(/[.?…]/)[0] ?? "") : [];
  const from = rest.findIndex((word) => !isFiller(word) && !isQueryWord(word));
  const words = from < 0 || from > 4 ? [] : rest.slice(from, from + most);
  const end = words.findIndex((word) => isFiller(word));
  return end < 0 ? words : words.slice(0, end);
}
