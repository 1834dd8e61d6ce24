import type { Operation } from "../sql/writes.js";
import { cellsOf, groupBy } from "./images.js";
import type { Change } from "./preview.js";
import type { Row, Tracker } from "./tracker.js";

const CAUSES: Change["cause"][] = ["statement", "cascade", "trigger"];

function operationOn({ first, now }: Row): Operation {
  return first === null ? "insert" : now ? "update" : "delete";
}

/** The net effect of a transaction so far. */
export function changesOf(tracker: Tracker): Change[] {
  const rows = [...tracker.rows].filter((row) => row.first !== null || row.now);
  const groups = groupBy(rows, (row) => `${row.table.oid} ${operationOn(row)} ${row.cause}`);
  const seen = [...groups.values()].map((group): Change => {
    const [sample] = group as [Row];
    const { label, columns, keys } = sample.table;
    const record = (image: string | null | undefined): Change["rows"][0]["before"] =>
      image ? Object.fromEntries(cellsOf(image).map((cell, index) => [columns[index]?.name, cell])) : null;
    return {
      table: label,
      operation: operationOn(sample),
      cause: sample.cause ?? "statement",
      count: group.length,
      key: keys[0] ?? [],
      rows: group.map((row) => ({ before: record(row.first), after: record(row.now?.image) })),
    };
  });
  const unseen = tracker.unseen.map((change): Change => {
    const cascaded = change.operation !== "insert" && tracker.catalogue.hidesChildren(change.table);
    return cascaded ? { ...change, cause: "cascade" } : change;
  });
  return [...seen, ...unseen].sort((a, b) => CAUSES.indexOf(a.cause) - CAUSES.indexOf(b.cause));
}
