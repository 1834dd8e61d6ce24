import { KEYWORDS } from "../../src/render/sql-tokens.js";

/** A table as a statement names it: `sales.orders AS o` is `{path: ["sales", "orders"], alias: "o"}`. */
export interface TableReference {
  path: string[];
  alias?: string;
}

/** What is being typed, and what the statement around it says. */
export interface Cursor {
  /** Where the name starts, after any opening quote. */
  from: number;
  quoted: boolean;
  /** The names before it: `["o"]` in `o.tot`. */
  qualifiers: string[];
  /** `alias` is after a table, a value or AS, where a new name or a keyword may come. */
  expects: "table" | "value" | "alias";
  tables: TableReference[];
  /** The names of its WITH queries. */
  queries: string[];
}

interface Token {
  from: number;
  text: string;
  /** Of a word or a quoted name, as PostgreSQL reads it. */
  name?: string;
  isProse: boolean;
}

// PostgreSQL's parser refuses a statement that is half written, and CodeMirror's takes `name` or `user` for keywords.
const TOKEN =
  /(--.*|\/\*[\s\S]*?(?:\*\/|$)|[eE]'(?:[^'\\]|\\[\s\S]|'')*'?|'[^']*'?|(\$\w*\$)[\s\S]*?(?:\2|$)|\d[\w.]*|(?<!:):\w+)|"((?:[^"\n]|"")*)"?|([\p{L}_][\p{L}\p{M}\d_$]*)|\S/gu;

const BEFORE_TABLE = /^(from|join|update|into|using|table)$/i;
const AFTER_TABLES = /^(select|where|group|having|window|order|limit|offset|fetch|for|set|values|returning)$/i;
const NO_ALIAS = /^(on|inner|left|right|full|cross|natural|union|intersect|except|tablesample|with|when|default)$/i;

/** Undefined inside a string, a number, a comment or a report's `:parameter`. */
export function cursorAt(sql: string, position: number): Cursor | undefined {
  const tokens = statementAt(sql, position);
  const touched = tokens.find(({ from, text }) => from < position && position <= from + text.length);
  if (touched?.isProse) return undefined;
  const typed = touched?.name === undefined ? undefined : touched;
  const quoted = typed?.text.startsWith('"') ?? false;
  const code = tokens.filter(({ isProse, text }) => !(isProse && /^(--|\/\*)/.test(text)));
  let start = code.filter(({ from }) => from < (typed?.from ?? position)).length;
  const qualifiers: string[] = [];
  for (; code[start - 1]?.text === "." && code[start - 2]?.name !== undefined; start -= 2) {
    qualifiers.unshift(code[start - 2]?.name as string);
  }
  const starts = tableStarts(code);
  return {
    from: typed ? typed.from + Number(quoted) : position,
    quoted,
    qualifiers,
    expects: starts.includes(start) ? "table" : endsValue(code[start - 1]) ? "alias" : "value",
    tables: starts.flatMap((index) => referenceAt(code, index) ?? []),
    queries: code.flatMap(({ name }, index) => (name && namesQuery(code, index) ? name : [])),
  };
}

function endsValue(token: Token | undefined): boolean {
  if (!token) return false;
  const word = token.text.toLowerCase();
  return token.isProse || /^(as|end|\))$/.test(word) || (token.name !== undefined && !KEYWORDS.has(word));
}

function statementAt(sql: string, position: number): Token[] {
  let tokens: Token[] = [];
  for (const { 0: text, 1: prose, 3: quoted, 4: word, index: from } of sql.matchAll(TOKEN)) {
    if (text === ";" && from >= position) break;
    const name = quoted?.replaceAll('""', '"') ?? word?.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    if (text === ";") tokens = [];
    else tokens.push({ from, text, name, isProse: prose !== undefined });
  }
  return tokens;
}

/** The indexes at which a table's name may start. */
function tableStarts(tokens: Token[]): number[] {
  const starts: number[] = [];
  // For each open bracket, whether a comma in it starts a table. The FROM of `extract(year FROM day)` starts none.
  const levels = [{ listsTables: false, isCall: false }];
  for (const [index, { from, text }] of tokens.entries()) {
    const level = levels.at(-1) as (typeof levels)[number];
    const before = tokens[index - 1]?.text ?? "";
    // `o.from` is a column, while in `SELECT o. FROM` the column is still to be typed.
    const isField = before === "." && tokens[index - 1]?.from === from - 1;
    if (text === "(") levels.push({ listsTables: false, isCall: /^(extract|substring|trim|overlay)$/i.test(before) });
    else if (text === ")" && levels.length > 1) levels.pop();
    else if (isField || level.isCall || /^distinct from$/i.test(`${before} ${text}`)) continue;
    else if (AFTER_TABLES.test(text)) level.listsTables = false;
    else if (BEFORE_TABLE.test(text) || (text === "," && level.listsTables)) {
      level.listsTables = true;
      starts.push(/^only$/i.test(tokens[index + 1]?.text ?? "") ? index + 2 : index + 1);
    }
  }
  return starts;
}

function referenceAt(tokens: Token[], start: number): TableReference | undefined {
  const path: string[] = [];
  let index = start;
  do {
    const name = tokens[index]?.name;
    if (name === undefined) return undefined;
    path.push(name);
    index += 2;
  } while (tokens[index - 1]?.text === ".");
  const next = tokens[/^as$/i.test(tokens[index - 1]?.text ?? "") ? index : index - 1];
  const isKeyword = [BEFORE_TABLE, AFTER_TABLES, NO_ALIAS].some((words) => words.test(next?.text ?? ""));
  return { path, alias: isKeyword ? undefined : next?.name };
}

function namesQuery(tokens: Token[], index: number): boolean {
  const [before, , as, open] = [-1, 0, 1, 2].map((offset) => tokens[index + offset]?.text);
  return /^(with|recursive|,) as (\(|materialized|not)$/i.test(`${before} ${as} ${open}`);
}
