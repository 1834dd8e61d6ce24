import { groupBy } from "../../group-by.js";
import type { Plan } from "../plan/explain.js";
import { amount, milliseconds, percent, size, someOf } from "../quantities.js";
import type { AdvisedIndex, Gain, TunedStatement, Tuning } from "./tuning.js";

// The pages import this too, so it may import nothing of Node's.

/** A piece of a report. Only `sql` may hold a literal. */
export interface Block {
  kind: "heading" | "text" | "aside" | "warning" | "sql";
  text: string;
}

const block =
  (kind: Block["kind"]) =>
  (text: string): Block => ({ kind, text });
const [heading, text, aside, warning, sql] = [
  block("heading"),
  block("text"),
  block("aside"),
  block("warning"),
  block("sql"),
];

export function describePlan({ summary, steps, measured }: Plan): Block[] {
  const lines = steps.flatMap(({ depth, title, node, details, rows, runs, share }) => {
    const indent = "  ".repeat(depth);
    const count = `${measured ? "" : "~"}${amount(rows, "row")}${runs > 1 ? `, ${amount(runs)} times` : ""}`;
    const line = text(`${percent(share).padStart(4)}  ${indent}${title} (${node}, ${count})`);
    return [line, ...details.map((detail) => sql(`        ${indent}${detail}`))];
  });
  return [...summary.map(text), heading(measured ? "Steps" : "Steps, as estimated"), ...lines];
}

export function describeTuning(tuning: Tuning): Block[] {
  const isAlone = tuning.statements.length === 1;
  return [
    ...tuning.statements.flatMap((statement) => describeStatement(statement, isAlone)),
    ...describeAdvice(tuning),
  ];
}

function describeStatement(statement: TunedStatement, isAlone: boolean): Block[] {
  const { number, load, summary, rewrites, notes, error } = statement;
  const weight = load
    ? `: ${percent(load.share)} of the load, ${amount(load.calls, "call")}, ${milliseconds(load.totalMs)} in all`
    : "";
  const head =
    isAlone && !load ? [heading("Where the time goes")] : [heading(`Statement ${number}${weight}`), sql(statement.sql)];
  if (error) return [...head, warning(`Skipped: ${error.message}`)];
  const changes = statement.measured && statement.beforeMs !== statement.afterMs;
  return [
    ...head,
    ...summary.map(text),
    ...(changes && !isAlone ? [text(`With the advice: ${timesOf(statement)}.`)] : []),
    ...rewrites.map(warning),
    ...notes.map(text),
  ];
}

function describeAdvice({ indexes, analyze, statements, notices }: Tuning): Block[] {
  const blocks = [heading("Advice"), ...notices.map(warning)];
  for (const table of analyze)
    blocks.push(sql(table.sql), aside(`${table.reason} Run this first, and then tune again.`));
  for (const group of indexGroups(indexes)) {
    const [first] = group;
    const users =
      statements.length > 1
        ? `For statement${first.statements.length > 1 ? "s" : ""} ${someOf(first.statements.map(String), 12)}. `
        : "";
    blocks.push(sql(scriptOf(group)), text(users + gainOf(group)), aside(upkeepOf(first)));
  }
  const rewritten = statements.filter(({ rewrites }) => rewrites.length > 0).map(({ number }) => String(number));
  if (rewritten.length > 0) {
    const which =
      statements.length > 1 ? `statement${rewritten.length > 1 ? "s" : ""} ${someOf(rewritten, 12)}` : "the statement";
    blocks.push(
      text(`${indexes.length > 0 ? "Also rewrite" : "No new index is advised. Rewrite"} ${which}, as said above.`),
    );
  } else if (indexes.length === 0) {
    blocks.push(text(analyze.length > 0 ? "No new index is advised." : "Nothing is needed: no new index would help."));
  }
  return blocks;
}

type IndexGroup = [AdvisedIndex, ...AdvisedIndex[]];

/** The entries for a partitioned table's partitions are one index. */
export function indexGroups(indexes: AdvisedIndex[]): IndexGroup[] {
  return [...groupBy(indexes, (index) => index.attachSql ?? index).values()] as IndexGroup[];
}

export function scriptOf(group: IndexGroup): string {
  return [...group.map((index) => index.sql), group[0].attachSql ?? []].flat().join("\n");
}

export function gainOf(group: IndexGroup): string {
  const [index] = group;
  const bytes = size(group.reduce((total, { sizeBytes }) => total + sizeBytes, 0));
  if (index.measured) return `Measured on a copy: ${timesOf(index)}. Size: ${bytes}.`;
  const source = index.method === "hypopg" ? "With HypoPG, the planner's" : "Estimated from statistics, the";
  return `Not measured. ${source} cost falls from ${amount(index.beforeCost ?? 0)} to ${amount(index.afterCost ?? 0)}. Size: about ${bytes}.`;
}

export function upkeepOf({ writeCost, attachSql }: AdvisedIndex): string {
  const attaching = "The last statement only attaches the others, and blocks writes for a moment. ";
  return `${attachSql ? attaching : ""}Cost to writes: ${writeCost.replace(/^E/, "e")}`;
}

function timesOf({ beforeMs, afterMs, beforeIsOver, afterIsOver }: Gain): string {
  const time = (ms: number | null, isOver: boolean): string => `${isOver ? "over " : ""}${milliseconds(ms ?? 0)}`;
  return `${time(beforeMs, beforeIsOver)} before, ${time(afterMs, afterIsOver)} after`;
}
