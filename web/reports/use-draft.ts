import { useEffect, useRef, useState } from "preact/hooks";
import type { Examined, Parameter, Report } from "../../src/server/routes/reports.js";
import { post } from "../api/client.js";
import { useKept } from "../ui/use-kept.js";
import { useLoad } from "../ui/use-load.js";
import type { Value } from "./values.js";

type Suggestion = Examined["suggestions"][number];

interface Fields {
  name: string;
  description: string;
  sql: string;
  /** The names of the suggestions that are taken. */
  chosen: string[];
  defaults: Record<string, Value>;
}

/** A report while it is being written. */
export interface Draft extends Fields {
  change(changes: Partial<Fields>): void;
  defaultOf(parameter: string): Value;
  suggestions: Suggestion[];
  /** Of `finalSql`. */
  parameters: Parameter[];
  /** With the chosen literals turned into parameters. */
  finalSql: string;
  /** What the server has against `sql`, as it stands. */
  problem: Error | undefined;
  isChecking: boolean;
  /** What to send, to save it. */
  body(): Promise<{ name: string; description: string; sql: string; defaults: Record<string, Value> }>;
}

const TYPING_MS = 500;

export function useDraft(initial: Pick<Report, "name" | "description" | "sql" | "parameters">): Draft {
  const { name, description, sql } = initial;
  const defaults = Object.fromEntries(initial.parameters.map((parameter) => [parameter.name, parameter.default]));
  const start: Fields = { name, description, sql, chosen: [], defaults };
  // Named by what it began from, so that an old draft never overwrites what a colleague has saved since.
  const [fields, setFields] = useKept(JSON.stringify(start), start);
  const defaultOf = (name: string): Value => (Object.hasOwn(fields.defaults, name) ? fields.defaults[name] : undefined);
  const [settled, setSettled] = useState(fields.sql);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(fields.sql), TYPING_MS);
    return () => clearTimeout(timer);
  }, [fields.sql]);

  const check = useLoad((signal) => examine(settled, fields.chosen, signal), [settled, fields.chosen]);
  // The last good one stays, so that the fields do not come and go with each keystroke.
  const known = useRef(check.data);
  known.current = check.data ?? known.current;

  return {
    ...fields,
    defaultOf,
    change: (changes) => setFields((last) => ({ ...last, ...changes })),
    suggestions: known.current?.suggestions ?? [],
    parameters: known.current?.parameters ?? initial.parameters,
    finalSql: known.current?.sql ?? fields.sql,
    problem: settled === fields.sql ? check.error : undefined,
    isChecking: check.loading,
    async body() {
      const { sql, parameters } = await examine(fields.sql, fields.chosen);
      const defaults = parameters.map(({ name, nullable }) => [name, defaultOf(name) ?? (nullable ? null : undefined)]);
      return { name: fields.name, description: fields.description, sql, defaults: Object.fromEntries(defaults) };
    },
  };
}

async function examine(written: string, chosen: string[], signal?: AbortSignal): Promise<Examined & { sql: string }> {
  if (written.trim() === "") return { sql: written, parameters: [], suggestions: [] };
  const ask = (sql: string): Promise<Examined> => post("/api/reports/examine", { sql }, signal);
  const { parameters, suggestions } = await ask(written);
  const sql = suggestions
    .filter(({ name }) => chosen.includes(name))
    .flatMap(({ name, places }) => places.map((place) => ({ ...place, text: `${place.before}:${name}${place.after}` })))
    .sort((a, b) => b.start - a.start)
    .reduce((whole, { start, end, text }) => whole.slice(0, start) + text + whole.slice(end), written);
  return { sql, suggestions, parameters: sql === written ? parameters : (await ask(sql)).parameters };
}
