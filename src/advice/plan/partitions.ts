import type { Gateway } from "../../gateway/gateway.js";
import { quoteText } from "../../sql/quote.js";
import { readRows } from "../read-rows.js";
import { nodesIn, type PlanNode, scansTable } from "./nodes.js";

/** Sets `partitionOf` where an Append gathers partitions. EXPLAIN names only them, and not their table. */
export async function markPartitions(gateway: Gateway, root: PlanNode): Promise<void> {
  const appends = nodesIn(root).filter((node) => node["Node Type"].endsWith("Append"));
  const scans = appends.flatMap(nodesIn).filter(scansTable);
  if (scans.length === 0) return;
  const names = scans.map(
    ({ Schema = "", "Relation Name": name = "" }, at) => `(${at}, ${quoteText(Schema)}, ${quoteText(name)})`,
  );
  const sql = `
    SELECT scan.at, root.relname AS name FROM (VALUES ${names}) scan (at, schema, name)
    JOIN pg_catalog.pg_namespace n ON n.nspname = scan.schema
    JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = scan.name AND c.relispartition
    JOIN pg_catalog.pg_class root ON root.oid = pg_catalog.pg_partition_root(c.oid)`;
  for (const { at, name } of await readRows<{ at: number; name: string }>(gateway, sql)) {
    (scans[at] as PlanNode).partitionOf = name;
  }
}
