import { quoteName } from "../../sql/quote.js";
import { insertion } from "../../sql/text.js";
import { type Attribute, originOf } from "../block.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { joinSpan } from "../repair/joins.js";

/** A table that marks its deleted rows, read by a statement that neither tests nor shows the mark. */
export function deletedRows(query: Query): Doubt[] {
  const seen: (Attribute | undefined)[] = [
    ...(query.root?.outputs ?? []).map(originOf),
    ...query.blocks.flatMap((block) => block.own("ColumnRef").map((ColumnRef) => block.origin({ ColumnRef }))),
  ];
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source) => {
      const { table } = source;
      const { column, live } = table?.softDelete ?? {};
      if (table?.kind !== "table" || !column) return [];
      if (seen.some((each) => each?.source === source && each.column === column)) return [];
      const test = `${block.sources.length > 1 ? `${quoteName(source.alias)}.` : ""}${quoteName(column.name)} ${live}`;
      const on = source.outerJoin?.quals && joinSpan(query.text, source);
      const text = `The query also reads the rows of ${table.ref} that are marked as deleted. To leave them out, add ${test}.`;
      const splice = on ? insertion(on.end, ` AND ${test}`) : query.withCondition(test, block);
      return { ...doubt(LIKELY, text, [splice]), meantBy: column.name };
    }),
  );
}
