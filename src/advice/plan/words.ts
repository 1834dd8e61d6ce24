import { groupBy } from "../../group-by.js";
import { amount, milliseconds, percent } from "../quantities.js";
import { referencesIn, unqualified, unwrapped } from "./expression.js";
import { baseAlias, conditionsOf, isSubplan, nodesIn, type PlanNode, scansTable, sum, type Weighed } from "./nodes.js";

export interface PlanStep {
  /** 0 for the last step, which gives the result. A step feeds the nearest one before it that is less deep. */
  depth: number;
  /** In plain words. */
  title: string;
  /** PostgreSQL's name for it, such as `Seq Scan`. */
  node: string;
  /** Its conditions and keys. These may hold literals. */
  details: string[];
  /** Of each run. */
  rows: number;
  estimatedRows: number;
  runs: number;
  /** Its own time, without that of the steps that feed it. */
  ms: number | null;
  /** Its own part of the whole, from 0 to 1. */
  share: number;
}

/** A verb as a step's title has it and as a sentence does, and what follows. */
type Action = [order: string, doing: string, rest: string];

const WRITES: Record<string, Action> = {
  Insert: ["Insert", "inserting", "rows into"],
  Update: ["Update", "updating", "rows of"],
  Delete: ["Delete", "deleting", "rows of"],
  Merge: ["Merge", "merging", "rows into"],
};

function actionOf(node: PlanNode): Action {
  const [table, index] = [node["Relation Name"], node["Index Name"]];
  switch (node["Node Type"]) {
    case "Seq Scan":
      return ["Read", "reading", `all of ${table}`];
    case "Index Scan":
    case "Index Only Scan":
      return node["Index Cond"]
        ? ["Look up", "looking up", `${table} in the index ${index}`]
        : ["Read", "reading", `${table} in the order of the index ${index}`];
    case "Bitmap Index Scan":
      return ["Search", "searching", `the index ${index}`];
    case "Bitmap Heap Scan":
      return ["Fetch", "fetching", `the rows of ${table} that an index found`];
    case "BitmapAnd":
    case "BitmapOr":
      return ["Combine", "combining", "what the indexes found"];
    case "Nested Loop":
      return ["Join", "joining", `${sidesOf(node)} row by row`];
    case "Hash Join":
    case "Merge Join":
      return ["Join", "joining", sidesOf(node)];
    case "Hash":
      return ["Prepare", "preparing", `${tablesOf(node)} for a join`];
    case "Sort":
    case "Incremental Sort":
      return ["Sort", "sorting", "the rows"];
    case "Aggregate":
    case "Group":
      return node["Group Key"] ? ["Group", "grouping", "the rows"] : ["Total", "totalling", "the rows"];
    case "WindowAgg":
      return ["Work out", "working out", "window functions"];
    case "Limit":
      return ["Keep", "keeping", "the first rows"];
    case "Unique":
      return ["Remove", "removing", "duplicates"];
    case "Append":
    case "Merge Append":
    case "SetOp":
    case "Recursive Union":
      return ["Combine", "combining", "the parts"];
    case "Gather":
    case "Gather Merge":
      return ["Collect", "collecting", "rows from parallel workers"];
    case "Materialize":
    case "Memoize":
      return ["Keep", "keeping", "rows to use again"];
    case "LockRows":
      return ["Lock", "locking", "the rows"];
    case "Function Scan":
      return ["Call", "calling", `${node["Function Name"] ?? "a function"}()`];
    case "ModifyTable": {
      const [order, doing, rest] = WRITES[node.Operation ?? ""] ?? ["Change", "changing", "rows of"];
      return [order, doing, `${rest} ${table}`];
    }
    default: {
      const source = table ?? node["CTE Name"] ?? node.Alias;
      return source ? ["Read", "reading", source] : ["Work out", "working out", "values"];
    }
  }
}

function tablesOf(node: PlanNode): string {
  const names = [
    ...new Set(nodesIn(node).flatMap((part) => part.partitionOf ?? part["Relation Name"] ?? part["CTE Name"] ?? [])),
  ];
  return names.length > 2 ? `${names.length} tables` : names.join(" and ") || "rows";
}

function sidesOf({ Plans = [] }: PlanNode): string {
  return Plans.filter((side) => !isSubplan(side))
    .map(tablesOf)
    .join(" to ");
}

export function stepOf({ node, depth, rows, runs, own }: Weighed, whole: number): PlanStep {
  const [order, , rest] = actionOf(node);
  const shown = scansTable(node) ? (text: string): string => text.replaceAll(`(${node.Alias}.`, "(") : String;
  const keys = node["Sort Key"] ?? node["Group Key"];
  return {
    depth,
    title: `${isSubplan(node) ? "Subquery: " : ""}${order} ${rest}`,
    node: `${node["Parallel Aware"] ? "Parallel " : ""}${node["Node Type"]}`,
    details: [
      ...conditionsOf(node).map((condition) => `where ${unwrapped(shown(condition))}`),
      ...(keys ? [`by ${keys.map(unqualified).join(", ")}`] : []),
    ],
    rows: Math.round(rows),
    estimatedRows: Math.round(node["Plan Rows"]),
    runs: Math.round(runs),
    ms: node["Actual Loops"] === undefined ? null : Number(own.toFixed(3)),
    share: Number((own / whole).toFixed(4)),
  };
}

const WORTH_A_SENTENCE = 0.15;

/** The steps that take the most, with the partitions of a table as one. */
export function summaryOf(steps: Weighed[], whole: number, ms: number | undefined): string[] {
  const groups = groupBy(steps, (step) =>
    step.node.Alias && step.parent?.node["Node Type"].endsWith("Append") && scansTable(step.node)
      ? `${steps.indexOf(step.parent)} ${baseAlias(step.node.Alias)} ${step.node["Node Type"]}`
      : step,
  );
  const heaviest = [...groups.values()]
    .map((group) => ({
      group: group.toSorted((a, b) => b.own - a.own),
      share: sum(group.map(({ own }) => own)) / whole,
    }))
    .sort((a, b) => b.share - a.share)
    .filter(({ share }, at) => at < 3 && share > (at === 0 ? 0 : WORTH_A_SENTENCE));
  const sentences = heaviest.map(({ group, share }, at) => {
    const part = ms === undefined ? `An estimated ${percent(share)}` : percent(share);
    return `${part}${at === 0 ? " of the time" : ""} goes to ${workOf(group, ms !== undefined)}.`;
  });
  if (ms === undefined) return sentences;
  const spills = steps.some(
    ({ node }) => node["Sort Space Type"] === "Disk" || (node["Hash Batches"] ?? node["HashAgg Batches"] ?? 1) > 1,
  );
  const spilling = spills ? ["A sort or a hash outgrows work_mem, and spills to disk."] : [];
  return [`It ran in ${milliseconds(ms)}.`, ...sentences, ...spilling];
}

function workOf(group: Weighed[], timed: boolean): string {
  const step = group[0] as Weighed;
  const { node, runs, children } = step;
  const [, doing, rest] = actionOf(node);
  const about = timed ? "" : "about ";
  const others = group.length > 1 ? ` and ${amount(group.length - 1, "other partition")}` : "";
  const again = runs >= 2 ? `, ${about}${amount(runs)} times over` : "";
  const rows = sum(group.map((one) => one.rows));
  const input = children.find((child) => !isSubplan(child.node));
  if (rest === "the rows" && input) return `${doing} ${about}${amount(input.rows, "row")}${again}`;
  if (!scansTable(node) || !node.Filter) return `${doing} ${rest}${others} (${about}${amount(rows, "row")})${again}`;

  const columns = referencesIn(node.Filter).flatMap(({ alias, column }) => (alias === node.Alias ? column : []));
  const by = columns.length > 0 ? `, chosen by ${[...new Set(columns)].slice(0, 4).join(", ")}` : "";
  const removed = sum(
    group.map(({ node, runs }) => ((node["Rows Removed by Filter"] ?? 0) * (node["Actual Loops"] ?? 0)) / (runs || 1)),
  );
  // A parallel scan reports each worker's average, rounded.
  const roughly = node["Parallel Aware"] ? "about " : "";
  const kept = timed ? `${roughly}${amount(rows)} of ${amount(rows + removed, "row")}` : `about ${amount(rows, "row")}`;
  return `${doing} ${rest}${others}${again}${again && ","} to keep ${kept}${by}`;
}
