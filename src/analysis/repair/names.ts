import { distance } from "fastest-levenshtein";
import type { ColumnRef } from "libpg-query";
import { isPartOf, keyOf } from "../../schema/naming.js";
import { columnOf, type Table } from "../../schema/snapshot.js";
import { singular, termsOf, wordsOf } from "../../schema/words.js";
import { conjuncts, equality } from "../../sql/expressions.js";
import { quoteName, quoteText } from "../../sql/quote.js";
import { insertion } from "../../sql/text.js";
import { as, nameParts } from "../../sql/tree.js";
import type { Block, FromItem } from "../block.js";
import type { Rewrite } from "../doubt.js";
import { joinHolding, rejoin, shortestRoutes, stepsOf } from "./joins.js";
import { partsOf, type Site, spanOf } from "./site.js";

const squash = (name: string): string => wordsOf(name).map(singular).join("");

/** The same name but for case, underscores, the order or endings of its words, or one slip in a long word. */
function isSlip(written: string, real: string): boolean {
  const [a, b] = [squash(written), squash(real)];
  const roots = (name: string): string => String(termsOf(name).sort());
  return (
    a === b ||
    (termsOf(real).length > 1 && roots(written) === roots(real)) ||
    (b.length > 4 && a.replace(/\D/g, "") === b.replace(/\D/g, "") && distance(a, b) === 1)
  );
}

/** `singer_name` for `singer.name`, or the other way round; `id` for the key. */
function isVariant(written: string, real: string, table: Table): boolean {
  const [a, b, noun] = [squash(written), squash(real), squash(table.name)];
  return (
    a === noun + b ||
    b === noun + a ||
    ([`${noun}id`, "id"].includes(a) && keyOf(table)?.name === real && b.endsWith("id"))
  );
}

function resembles(written: string, real: string): boolean {
  const [a, b] = [squash(written), squash(real)];
  const contains = (long: string, short: string): boolean =>
    short.length > 3 && (long.endsWith(short) || long.startsWith(short));
  return contains(a, b) || contains(b, a) || distance(a, b) <= Math.min(a.length, b.length) / 3;
}

export function mendTable(site: Site): Rewrite | undefined {
  const range = site.find("RangeVar")?.node;
  if (!range?.relname) return undefined;
  const { relname, schemaname } = range;
  const sure = site.snapshot.tables.filter((table) => isSlip(relname, table.name));
  const [table, ...others] =
    sure.length > 0 ? sure : site.snapshot.tables.filter(({ name }) => resembles(relname, name));
  if (!table || others.length > 0) return undefined;
  const named = site.blocks
    .flatMap((block) => block.own("ColumnRef"))
    .some((column) => partsOf(column).alias === relname);
  const alias = named && !range.alias && table.name !== relname ? ` AS ${quoteName(relname)}` : "";
  return {
    splices: [{ ...site.text.span(range.location, schemaname ? 3 : 1), text: table.ref + alias }],
    why: `Table ${relname} does not exist; ${table.ref} does.`,
    guessed: sure.length === 0 || (schemaname !== undefined && schemaname !== "public" && schemaname !== table.schema),
  };
}

export function mendColumn(site: Site): Rewrite | undefined {
  const { block, node } = site.find("ColumnRef") ?? {};
  if (!block || !node) return undefined;
  const { alias, name } = partsOf(node);
  const span = spanOf(site.text, node);
  const written = site.text.slice(span);
  const named = block.sources.filter((source) => source.alias === alias || source.table?.name === alias);
  const meant = named.length > 0 ? named : block.sources;

  function rename(
    sources: FromItem[],
    fits: (real: string, table: Table) => boolean,
    guessed = false,
  ): Rewrite | undefined {
    const found = sources.flatMap((source) =>
      (source.table?.columns ?? [])
        .filter((column) => fits(column.name, source.table as Table))
        .map((column) => ({ source, column })),
    );
    const [first] = found;
    if (!first || (found.length > 1 && !guessed)) return undefined;
    const qualified = alias !== undefined || block?.sources.length !== 1;
    const text = (qualified ? `${quoteName(first.source.alias)}.` : "") + quoteName(first.column.name);
    return { splices: [{ ...span, text }], why: `Column ${written} does not exist; ${text} does.`, guessed };
  }
  const exact = (real: string): boolean => real === name;
  const slip = (real: string): boolean => isSlip(name, real);
  const variant = (real: string, table: Table): boolean => isVariant(name, real, table);

  const join = joinHolding(block, node);
  const rejoined = join && rejoin(site.text, block, join);
  if (rejoined) return rejoined;
  const absentTable = alias !== undefined && named.length === 0 ? site.snapshot.find(undefined, alias) : undefined;
  return (
    (absentTable && joinFor(site, block, node, (table) => table === absentTable && !!columnOf(table, name))) ??
    rename(meant, exact) ??
    rename(meant, slip) ??
    rename(meant, variant) ??
    (join ? undefined : rename(block.sources, exact)) ??
    (join ? undefined : joinFor(site, block, node, (table) => !!columnOf(table, name))) ??
    asLiteral(site, block, node) ??
    rename(block.sources, (real, table) => exact(real) || slip(real) || variant(real, table), true) ??
    (join ? undefined : joinNamed(site, node)) ??
    rename(meant, (real) => resembles(name, real), true)
  );
}

/** `name` or `singer_name`, for a column of a table that was not joined. The question may say which of several. */
function joinNamed({ snapshot, text, topic }: Site, reference: ColumnRef): Rewrite | undefined {
  const { name } = partsOf(reference);
  const found = snapshot.tables
    .filter(({ kind }) => kind === "table")
    .flatMap((table) => table.columns.map((column) => ({ table, column, full: `${table.name} ${column.name}` })))
    .filter(({ column, full }) => isSlip(name, column.name) || (name.length > 3 && squash(full).endsWith(squash(name))))
    .map((each) => ({ ...each, mentions: topic.filter((word) => isPartOf(word, each.full)).length }))
    .sort((a, b) => b.mentions - a.mentions);
  const [first, second] = found;
  const span = spanOf(text, reference);
  const written = first && `${quoteName(first.table.name)}.${quoteName(first.column.name)}`;
  if (!written || first.mentions === second?.mentions || written === text.slice(span)) return undefined;
  return {
    splices: [{ ...span, text: written }],
    why: `Column ${name} does not exist; ${written} does.`,
    guessed: true,
  };
}

/** The column is in a table that was not joined. */
function joinFor(
  site: Site,
  block: Block,
  reference: ColumnRef,
  wanted: (table: Table) => boolean,
): Rewrite | undefined {
  const { name } = partsOf(reference);
  const isSpoken = (table: Table): boolean =>
    wanted(table) && site.topic.some((word) => squash(word) === squash(table.name));
  const spoken = shortestRoutes(block.sources, isSpoken);
  const routes = spoken.length > 0 ? spoken : shortestRoutes(block.sources, wanted);
  const from = site.text.clauses(block.start).from;
  const [route] = routes;
  if (!route || !from || block.select.fromClause?.length !== 1) return undefined;
  const steps = stepsOf(route, route.end.name);
  if (steps.some(({ table }) => block.sources.some((source) => source.alias === table.name))) return undefined;
  const toOne = route.links.every((link, index) => link.to === steps[index]?.table);
  // A column that is only shown must not cost the rows that have no match.
  const isShown = block.own("ColumnRef", block.select.targetList).includes(reference);
  const mayLack = route.links.some((link) => link.columns.some((key) => !columnOf(link.from, key)?.notNull));
  const keyword =
    toOne && isShown && mayLack && !block.select.groupClause && block.own("FuncCall").length === 0
      ? "LEFT JOIN"
      : "JOIN";
  const joins = steps.map(({ table, on }) => ` ${keyword} ${table.ref} ON ${on}`).join("");
  // The new tables may have columns of the same names as those that are used bare.
  const clashing = block.own("ColumnRef").flatMap((other) => {
    const bound = other.fields?.length === 1 ? block.resolve(other) : undefined;
    const clashes = bound && steps.some(({ table }) => columnOf(table, bound.column.name));
    return clashes ? [insertion(other.location ?? 0, `${quoteName(bound.source.alias)}.`)] : [];
  });
  return {
    splices: [
      { ...spanOf(site.text, reference), text: `${quoteName(route.end.name)}.${quoteName(name)}` },
      insertion(from.end, joins),
      ...clashing,
    ],
    why: `Column ${name} does not exist there; it is in ${route.end.ref}, which was not joined.`,
    // A join to many rows changes what is counted.
    guessed: routes.length > 1 || !toOne,
  };
}

/** `name = "Alder"`: other databases take that for a string. */
function asLiteral(site: Site, block: Block, reference: ColumnRef): Rewrite | undefined {
  const span = spanOf(site.text, reference);
  const compared = block.own("A_Expr").some(({ rexpr }) => block.own("ColumnRef", rexpr).includes(reference));
  if (!compared || reference.fields?.length !== 1 || !site.text.slice(span).startsWith('"')) return undefined;
  const text = quoteText(partsOf(reference).name);
  return { splices: [{ ...span, text }], why: `${text} is a value, not a column.`, guessed: true };
}

export function mendAmbiguous(site: Site): Rewrite | undefined {
  const { block, node } = site.find("ColumnRef") ?? {};
  const [first, ...others] = block && node ? block.holders(partsOf(node).name) : [];
  if (!block || !node || !first) return undefined;
  const inner = block.own("JoinExpr").filter((join) => join.jointype === "JOIN_INNER");
  const equated = inner
    .flatMap((join) => conjuncts(join.quals))
    .flatMap((condition) => {
      const sides = equality(condition)?.map((side) => as(side, "ColumnRef")) ?? [];
      return sides.every((side) => nameParts(side?.fields).at(-1) === first.column.name)
        ? sides.map((side) => block.resolve(side)?.source)
        : [];
    });
  const alias = quoteName(first.source.alias);
  return {
    splices: [insertion(node.location ?? 0, `${alias}.`)],
    why: `Column ${first.column.name} is ambiguous; that of ${alias} was taken.`,
    guessed: ![first, ...others].every(({ source }) => equated.includes(source)),
  };
}
