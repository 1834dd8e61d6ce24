import type { Node } from "libpg-query";
import { type Block, type Bound, blockFor, conjuncts, equality, type Source } from "../../analysis/binder.js";
import { joinSpan, rejoin } from "../../analysis/repair/joins.js";
import { type Mend, spanOf } from "../../analysis/repair/site.js";
import { joinCondition } from "../../schema/describe.js";
import { isPartOf } from "../../schema/naming.js";
import { columnOf } from "../../schema/snapshot.js";
import { quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import type { Asked } from "./asked.js";
import type { Query } from "./query.js";
import { GRAVE, SLIGHT, type Suspicion } from "./suspicion.js";

/** The keys that a column stands for: its own, and those that it refers to. */
function meanings({ table, column }: Pick<Bound, "table" | "column">, depth = 0): unknown[] {
  const referred = table.links.flatMap(({ from, columns, to, targets }) => {
    const target = from === table && depth < 3 ? columnOf(to, targets[columns.indexOf(column.name)] ?? "") : undefined;
    return target ? meanings({ table: to, column: target }, depth + 1) : [];
  });
  return [column, ...referred];
}

function belongTogether(a: Bound, b: Bound): boolean {
  const sameName = a.column.name === b.column.name && /.(id|code|key|no|number)$/i.test(a.column.name);
  // Of tables with no known links, any join may be right.
  const unknown = a.table.links.length === 0 || b.table.links.length === 0;
  return sameName || unknown || meanings(a).some((key) => meanings(b).includes(key));
}

/** A join on columns that no key connects. */
export function offKeyJoins(_: Asked, query: Query): Suspicion[] {
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source): Suspicion[] => {
      const { join, table } = source;
      if (!join?.quals || !table || block.sources.some((other) => !other.table)) return [];
      const isSound = (condition: Node): boolean => {
        const sides = (equality(condition) ?? []).map((side) => block.column(side));
        const [own, other] = sides[0]?.source === source ? sides : sides.toReversed();
        return own?.source === source && !!other && other.source !== source && belongTogether(own, other);
      };
      const either = as(join.quals, "BoolExpr")?.args ?? conjuncts(join.quals);
      if (either.some(isSound)) return [];
      const text = `${table.ref} is joined on columns that no key connects.`;
      return [
        {
          weight: GRAVE,
          text,
          mends: [...block.sources.map((each) => unjoined(query, block, each)), rejoin(query.text, block, join)],
        },
      ];
    }),
  );
}

/** `a IN (SELECT b …)`, where no key connects the two. */
export function offKeyLists(_: Asked, query: Query): Suspicion[] {
  return query.blocks.flatMap((block) =>
    block.own("SubLink").flatMap(({ testexpr, subselect }): Suspicion[] => {
      const inner = blockFor(query.blocks, subselect);
      const target = as(inner?.select.targetList?.[0], "ResTarget")?.val;
      const [a, b] = [block.column(testexpr), inner?.column(target)];
      const [left, right] = [as(testexpr, "ColumnRef"), as(target, "ColumnRef")];
      if (!inner || !a || !b || !left || !right) return [];
      if (inner.sources.includes(b.source) && belongTogether(a, b)) return [];
      const mends = a.table.links.flatMap(({ from, columns, to, targets }) => {
        const [other, ours, theirs] = from === a.table ? [to, columns, targets] : [from, targets, columns];
        const [near, far] = [columnOf(a.table, String(ours)), columnOf(other, String(theirs))];
        if (!near || !far) return [];
        const splices = [
          { ...spanOf(query.text, left), text: query.nameFor(a.table, near, block) },
          { ...spanOf(query.text, right), text: query.nameFor(other, far, inner) },
        ];
        const mend = { splices, why: `The keys connect ${a.table.ref}.${near.name} with ${other.ref}.${far.name}.` };
        return inner.sources.some(({ table }) => table === other || table?.links.some((link) => link.from === other))
          ? [mend]
          : [];
      });
      return [
        { weight: GRAVE, text: `${a.column.name} is looked for among values that no key connects it with.`, mends },
      ];
    }),
  );
}

/** Only an outer join leaves a row in which a key is NULL. */
export function innerForOuter(_: Asked, query: Query): Suspicion[] {
  return query.blocks.flatMap((block) =>
    block.own("NullTest").flatMap(({ arg, nulltesttype }): Suspicion[] => {
      const { source, table, column } = block.column(arg) ?? {};
      const isJoinedOn = block
        .own("ColumnRef", source?.join?.quals ?? [])
        .some((each) => block.resolve(each)?.column === column);
      // A table that only leads to it drops them too.
      const splices = block.sources.flatMap((each) => {
        const span =
          each.join?.jointype === "JOIN_INNER" &&
          (each === source || isOnlyJoined(query, block, each)) &&
          joinSpan(query.text, each);
        return span ? [{ start: span.start, end: each.range?.location ?? 0, text: "LEFT JOIN " }] : [];
      });
      if (nulltesttype !== "IS_NULL" || !source?.join || splices.length === 0 || !(column?.notNull || isJoinedOn))
        return [];
      const text = `Rows without a match in ${table?.ref} are looked for, but the join drops them.`;
      return [{ weight: GRAVE, text, mends: [{ splices, why: text }] }];
    }),
  );
}

/** A count or a sum that is meant for each row of the outer query, and is the same for all. */
export function looseSubqueries(_: Asked, query: Query): Suspicion[] {
  return query.blocks.flatMap((block) =>
    block.own("A_Expr", block.select.whereClause ?? []).flatMap(({ lexpr, rexpr }): Suspicion[] => {
      const inner = blockFor(query.blocks, as(lexpr, "SubLink")?.subselect);
      if (
        !inner ||
        !as(rexpr, "A_Const") ||
        query.uses.some((use) => use.block === inner && block.sources.includes(use.source))
      )
        return [];
      const text = "A subquery gives the same figure for every row, since nothing ties it to the row.";
      const mends = block.sources.flatMap((outer) =>
        (outer.table?.links ?? []).flatMap((link) => {
          const child = inner.sources.find(({ table }) => table === link.from && link.to === outer.table);
          const tie = child && joinCondition(link, quoteName(child.alias), quoteName(outer.alias));
          return tie ? [{ splices: [query.withCondition(tie, inner)], why: text }] : [];
        }),
      );
      return [{ weight: GRAVE, text, mends }];
    }),
  );
}

/** A table that gives nothing and that the question does not speak of can only lose rows, or repeat them. */
export function needlessJoins({ given, isEnglish }: Asked, query: Query): Suspicion[] {
  const words = given.match(/\p{L}+/gu) ?? [];
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source): Suspicion[] => {
      const mend = isEnglish ? unjoined(query, block, source) : undefined;
      const others = block.sources.filter((other) => other !== source);
      const isOwn = (word: string): boolean =>
        isPartOf(word, source.table?.name ?? "") && !others.some(({ table }) => isPartOf(word, table?.name ?? ""));
      if (!mend || words.some(isOwn)) return [];
      // Its rows may be what is counted, under another name.
      const counted = block.own("FuncCall").some((call) => call.agg_star);
      if (
        counted &&
        source.table?.links.some(({ from, to }) => from === source.table && others.some(({ table }) => table === to))
      ) {
        if (block.select.groupClause || block.select.whereClause) return [];
      }
      // A table that only leads to it goes next, so leaving this one out must count as a step forward.
      const idle = block.sources.filter((each) => isOnlyJoined(query, block, each));
      return [{ weight: SLIGHT + (idle.length - 1) * SLIGHT * 0.45, text: mend.why, mends: [mend] }];
    }),
  );
}

/** Whether a source's columns are used nowhere but in FROM. */
function isOnlyJoined({ uses }: Query, block: Block, source: Source): boolean {
  const inFrom = block.own("ColumnRef", block.select.fromClause);
  return uses.every((use) => use.source !== source || inFrom.includes(use.reference));
}

/** Leaves out a joined table that nothing but its own join refers to. */
function unjoined(query: Query, block: Block, source: Source): Mend | undefined {
  // The first table goes with the join that follows it.
  const next = block.sources[0] === source ? block.sources[1] : undefined;
  const { join } = next ?? source;
  const own = block.own("ColumnRef", join?.quals ?? []);
  const isUsed = query.uses.some((use) => use.source === source && !own.includes(use.reference));
  const starred = block.own("A_Star").length > 0;
  const span = join?.quals && joinSpan(query.text, next ?? source);
  if (!span || isUsed || starred || !source.table || block.own("A_Const", join?.quals).length > 0) return undefined;
  const why = `The join with ${source.table.ref} is not needed.`;
  if (!next) return { splices: query.without(span), why };
  // Rows that refer to the next table may be what is counted, or what makes it one that "has" something.
  if (!next.range || source.table.links.some(({ from, to }) => from === source.table && to === next.table))
    return undefined;
  const kept = query.text.until(next.range.location ?? 0, (word) => word === "on");
  return { splices: [{ start: source.range?.location ?? 0, end: span.end, text: query.text.slice(kept) }], why };
}
