import { type Doubt, SLIGHT } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { unjoin } from "../../analysis/repair/joins.js";
import { isPartOf, spells } from "../../schema/naming.js";
import { type Question, wordsAfter } from "../question.js";
import { COUNT } from "./counts.js";

/** A table that gives nothing and that the question does not speak of can only lose rows, or repeat them. */
export function needlessJoins({ given, prose, isEnglish }: Question, query: Query): Doubt[] {
  const words = given.match(/\p{L}+/gu) ?? [];
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source): Doubt[] => {
      const mend = isEnglish ? unjoin(query, block, source) : undefined;
      const others = block.sources.filter((other) => other !== source);
      const isOwn = (word: string): boolean =>
        isPartOf(word, source.table?.name ?? "") && !others.some(({ table }) => isPartOf(word, table?.name ?? ""));
      if (!mend || words.some(isOwn)) return [];
      // Its rows may be what is counted, under another name.
      const things = wordsAfter(prose, COUNT.test(prose) ? COUNT : /\b(most|fewest|least)\b/, 1);
      const isOtherCounted = others.some(
        ({ table }) =>
          table &&
          spells(things, table.name) &&
          table.links.some(({ from, to }) => from === table && to !== source.table),
      );
      const counted = !isOtherCounted && block.own("FuncCall").some((call) => call.agg_star);
      if (
        counted &&
        source.table?.links.some(({ from, to }) => from === source.table && others.some(({ table }) => table === to))
      ) {
        if (block.select.groupClause || block.select.whereClause) return [];
      }
      // A table that only leads to it goes next, so leaving this one out must count as a step forward.
      const idle = block.sources.filter((each) => query.isOnlyJoined(block, each));
      return [{ weight: SLIGHT + (idle.length - 1) * SLIGHT * 0.45, text: mend.why, suggestions: [mend] }];
    }),
  );
}
