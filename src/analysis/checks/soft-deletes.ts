import type { Column } from "../../schema/snapshot.js";
import { quoteName } from "../../sql/quote.js";
import { type FromItem, originOf } from "../block.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { withJoinCondition } from "../repair/joins.js";

/** A table that marks its deleted rows, read by a statement that neither tests nor shows the mark. */
export function deletedRows(query: Query): Doubt[] {
  const { origins } = query;
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source) => {
      const { table } = source;
      const { column, live } = table?.softDelete ?? {};
      if (!table || !column || testsMark(source, column)) return [];
      const mark = source.attributes.find((each) => each.column === column);
      if (origins.some((each) => each === originOf(mark))) return [];
      const test = `${block.sources.length > 1 ? `${quoteName(source.alias)}.` : ""}${quoteName(column.name)} ${live}`;
      const text = `The query also reads the rows of ${table.ref} that are marked as deleted. To leave them out, add ${test}.`;
      const join = source.outerJoin?.jointype === "JOIN_FULL" ? undefined : source.outerJoin;
      const splices = withJoinCondition(query.text, join, test) ?? [query.withCondition(test, block)];
      return { ...doubt(LIKELY, text, splices), meantBy: column.name };
    }),
  );
}

/** A view that has a condition on the mark has already chosen which rows it gives. */
function testsMark({ table, query }: FromItem, mark: Column): boolean {
  if (!query) return table?.kind !== "table";
  const tested = query.own("ColumnRef", query.conditions).some((each) => query.lookUp(each)?.name === mark.name);
  return tested || query.sources.some((source) => source.query && testsMark(source, mark));
}
