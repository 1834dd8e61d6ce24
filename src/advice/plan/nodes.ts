/** A node of EXPLAIN (VERBOSE, FORMAT JSON). */
export interface PlanNode extends Partial<Record<ConditionField, string>> {
  "Node Type": string;
  "Parent Relationship"?: string;
  "Subplan Name"?: string;
  "Join Type"?: string;
  Strategy?: string;
  Operation?: string;
  Schema?: string;
  "Relation Name"?: string;
  Alias?: string;
  "Index Name"?: string;
  "Scan Direction"?: string;
  "CTE Name"?: string;
  "Function Name"?: string;
  "Parallel Aware"?: boolean;
  "Workers Planned"?: number;
  "Workers Launched"?: number;
  "Startup Cost": number;
  "Total Cost": number;
  "Plan Rows": number;
  "Actual Total Time"?: number;
  "Actual Rows"?: number;
  "Actual Loops"?: number;
  "Rows Removed by Filter"?: number;
  "Sort Space Type"?: string;
  "Hash Batches"?: number;
  "HashAgg Batches"?: number;
  Output?: string[];
  "Sort Key"?: string[];
  "Group Key"?: string[];
  Plans?: PlanNode[];
  /** Not EXPLAIN's: the partitioned table that it reads a part of. */
  partitionOf?: string;
}

export const SCAN_FIELDS = ["Index Cond", "Recheck Cond", "Filter"] as const;
export const JOIN_FIELDS = ["Hash Cond", "Merge Cond", "Join Filter"] as const;
type ConditionField = (typeof SCAN_FIELDS)[number] | (typeof JOIN_FIELDS)[number];

/** A node, with its part in the whole plan. */
export interface Weighed {
  node: PlanNode;
  parent: Weighed | undefined;
  children: Weighed[];
  depth: number;
  /** How often it runs. */
  runs: number;
  /** The rows of one run, over all parallel workers. */
  rows: number;
  /** What all its runs take: milliseconds if the plan was timed, else the planner's cost. */
  total: number;
  /** The same without its children. */
  own: number;
}

export function nodesIn(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(nodesIn)];
}

export function conditionsOf(
  node: PlanNode,
  fields: readonly ConditionField[] = [...SCAN_FIELDS, ...JOIN_FIELDS],
): string[] {
  return fields.flatMap((field) => node[field] ?? []);
}

export function isSubplan(node: PlanNode): boolean {
  return node["Subplan Name"] !== undefined;
}

export function scansTable(node: PlanNode): boolean {
  return node["Relation Name"] !== undefined && node["Node Type"].endsWith("Scan");
}

/** `orders_3` is what EXPLAIN calls a partition of `orders`, or its next use. */
export function baseAlias(alias = ""): string {
  return alias.replace(/_\d+$/, "");
}

/** Every node, parents first. EXPLAIN's own figures are for one whole run, and include a node's children. */
export function weigh(root: PlanNode): Weighed[] {
  const all: Weighed[] = [];
  const timed = root["Actual Loops"] !== undefined;
  const visit = (node: PlanNode, parent: Weighed | undefined, use: Use, processes: number): Weighed => {
    const startup = node["Startup Cost"];
    const runs = timed ? (node["Actual Loops"] ?? 0) / processes : use.runs;
    const each = timed ? (node["Actual Total Time"] ?? 0) : startup + use.fraction * (node["Total Cost"] - startup);
    const rows = (node["Actual Rows"] ?? node["Plan Rows"]) * (node["Parallel Aware"] ? processes : 1);
    const depth = parent ? parent.depth + 1 : 0;
    const step: Weighed = { node, parent, children: [], depth, runs, rows, total: each * runs, own: 0 };
    all.push(step);
    const workers = node["Workers Launched"] ?? node["Workers Planned"];
    const useOf = usesOfChildren(node, use);
    step.children = (node.Plans ?? []).map((child) =>
      visit(child, step, useOf(child), workers === undefined || isSubplan(child) ? processes : workers + 1),
    );
    // A WITH query is timed within the scans that read it, and not where it hangs.
    const counted = step.children.filter((child) => !(timed && child.node["Subplan Name"]?.startsWith("CTE ")));
    step.own = Math.max(0, step.total - sum(counted.map(({ total }) => total)));
    return step;
  };
  visit(root, undefined, { runs: 1, fraction: 1 }, 1);
  for (const scan of timed ? all.filter(({ node }) => node["CTE Name"]) : []) {
    const query = all.find(({ node }) => node["Subplan Name"] === `CTE ${scan.node["CTE Name"]}`);
    scan.own = Math.max(0, scan.own - (query?.total ?? 0));
  }
  return all;
}

export function sum(figures: number[]): number {
  return figures.reduce((total, figure) => total + figure, 0);
}

/** How the planner expects a node to be used: how often, and how far its rows are read. */
interface Use {
  runs: number;
  fraction: number;
}

function usesOfChildren(node: PlanNode, { runs, fraction }: Use): (child: PlanNode) => Use {
  const children = node.Plans ?? [];
  const kind = node["Node Type"];
  const text = [...conditionsOf(node), ...(node.Output ?? [])].join(" ");
  const runsOnce = (child: PlanNode): boolean =>
    child["Parent Relationship"] === "InitPlan" || text.includes(`hashed ${child["Subplan Name"]})`);
  const repeats = (child: PlanNode): boolean =>
    isSubplan(child)
      ? !runsOnce(child)
      : kind === "Nested Loop" && child["Parent Relationship"] === "Inner" && child["Node Type"] !== "Materialize";
  const costOf = (nodes: PlanNode[]): number => sum(nodes.map((child) => child["Total Cost"]));
  // EXPLAIN does not say how often a child is repeated, but it shows in what the parent costs.
  const times =
    (node["Total Cost"] - costOf(children.filter((child) => !repeats(child)))) / costOf(children.filter(repeats));
  const blocks = kind === "Sort" || kind === "Hash" || (kind === "Aggregate" && node.Strategy !== "Sorted");

  return (child) => {
    if (repeats(child)) {
      const inCondition = conditionsOf(node).some((condition) => condition.includes(`${child["Subplan Name"]})`));
      const outer = children.find((other) => other["Parent Relationship"] === "Outer");
      const most = isSubplan(child)
        ? inCondition || kind === "Aggregate"
          ? Infinity
          : node["Plan Rows"]
        : (outer?.["Plan Rows"] ?? 1);
      const count = Number.isFinite(times) ? Math.min(Math.max(times, 0), most) : 1;
      return { runs: runs * Math.max(1, count * fraction), fraction: 1 };
    }
    if (isSubplan(child)) return { runs: 1, fraction: 1 };
    if (kind !== "Limit") return { runs, fraction: blocks ? 1 : fraction };
    const read = (node["Total Cost"] - child["Startup Cost"]) / (child["Total Cost"] - child["Startup Cost"] || 1);
    return { runs, fraction: Math.min(1, Math.max(0, read)) };
  };
}
