import type { Node } from "libpg-query";
import { joinCondition } from "../../schema/describe.js";
import type { Link } from "../../schema/snapshot.js";
import { equality, withoutCasts } from "../../sql/expressions.js";
import { quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import type { Block, BoundColumn, FromItem } from "../block.js";
import { type Doubt, doubt, GRAVE } from "../doubt.js";
import type { Query } from "../query.js";
import { withJoinCondition } from "../repair/joins.js";
import { belongTogether, type Pair, sharedColumns } from "./keys.js";

/** Two tables that a foreign key connects, joined only by part of it, by their tenant's id, or by nothing. */
export function partlyKeyedJoins(query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((later, at) =>
      block.sources.slice(0, at).flatMap((earlier) => partlyKeyed(query, block, earlier, later) ?? []),
    ),
  );
}

function partlyKeyed(query: Query, block: Block, earlier: FromItem, later: FromItem): Doubt | undefined {
  const both = [earlier, later];
  const links = (later.table?.links ?? []).filter(
    ({ from, to, declared }) => declared && from !== to && [from, to].includes(earlier.table as Link["to"]),
  );
  const [link] = links;
  if (!link || earlier.table === later.table || both.some((source) => isOneRow(block, source))) return undefined;

  const isBetween = (pair: (BoundColumn | undefined)[]): pair is Pair =>
    both.every((source) => pair.some((side) => side?.source === source));
  const columnsOf = (condition: Node) => (equality(condition) ?? []).map((side) => block.column(withoutCasts(side)));
  const ties = block.conditions.filter((condition) => isBetween(columnsOf(condition)));
  const shared = block.sources.flatMap((source) => sharedColumns(block, source));
  const pairs = [...ties.map(columnsOf), ...shared].filter(isBetween);
  const sound = pairs.filter(belongTogether);
  if (pairs.length > 0 ? sound.length === 0 : !both.some((source) => isAdrift(block, source))) return undefined;
  const holds = (columns: BoundColumn[], source: FromItem, name: string | undefined): boolean =>
    columns.some((each) => each.source === source && each.column.name === name);
  const joinedOn = sound.flat();
  if (both.some((source) => source.table?.uniques.some((key) => key.every((name) => holds(joinedOn, source, name)))))
    return undefined;

  // A column of the key that is compared anywhere else may tie them in a way that is not followed here.
  const inTies = block.own("ColumnRef", ties);
  const minded = [
    ...joinedOn,
    ...shared.filter((pair) => !isBetween(pair)).flat(),
    ...query.uses.filter((use) => !inTies.includes(use.reference) && !isOnlyShown(use.block, use.reference)),
  ];
  const endsOf = ({ from }: Link): [FromItem, FromItem] => (from === later.table ? [later, earlier] : [earlier, later]);
  const missing = (each: Link): number[] => {
    const [child, parent] = endsOf(each);
    return [...each.columns.keys()].filter(
      (at) => !holds(minded, child, each.columns[at]) && !holds(minded, parent, each.targets[at]),
    );
  };
  if (links.some((each) => missing(each).length === 0)) return undefined;

  const part = (names: string[]): string[] => names.filter((_, at) => missing(link).includes(at));
  const lacking = { ...link, columns: part(link.columns), targets: part(link.targets) };
  const [child, parent] = endsOf(link).map(({ alias }) => quoteName(alias));
  const condition = joinCondition(lacking, child, parent);
  const text = `${link.from.ref} is not joined to ${link.to.ref} by its whole key, so rows are paired that do not belong together. Join on ${condition}.`;
  const splices = withJoinCondition(query.text, later.join, condition) ?? [query.withCondition(condition, block)];
  return doubt(GRAVE, text, links.length === 1 && sound.length === pairs.length ? splices : []);
}

/** Whether the query picks one row of it by a key, as in "those in the same account as order 5". */
function isOneRow(block: Block, source: FromItem): boolean {
  return block.conditions.some((condition) => {
    const [subject, value] = equality(condition) ?? [];
    const { column, source: tested } = block.column(subject) ?? {};
    const isKey = source.table?.uniques.some((key) => String(key) === column?.name);
    return tested === source && isKey && as(withoutCasts(value), "A_Const");
  });
}

/** Listed after a comma, or before one, with no condition that ties it to anything. CROSS JOIN says that it is meant. */
function isAdrift(block: Block, source: FromItem): boolean {
  const isListed = block.select.fromClause?.some((item) => as(item, "RangeVar") === source.range);
  const isTie = (condition: Node): boolean => {
    const sources = new Set(block.own("ColumnRef", condition).map((each) => block.lookUp(each)?.source));
    return sources.has(source) && (sources.size > 1 || block.own("SubLink", condition).length > 0);
  };
  return !!isListed && !block.conditions.some(isTie);
}

function isOnlyShown(block: Block, reference: object): boolean {
  const { targetList = [], groupClause = [], sortClause = [] } = block.select;
  const shown = [
    ...targetList.map((target) => as(target, "ResTarget")?.val),
    ...sortClause.map((key) => as(key, "SortBy")?.node),
    ...groupClause,
    ...block.own("FuncCall", targetList).flatMap(({ args = [] }) => args),
  ];
  return shown.some((node) => as(node, "ColumnRef") === reference);
}
