import type { Gateway } from "../../gateway/gateway.js";
import { parse } from "../../sql/parse.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { rangesIn } from "../../sql/relations.js";
import { type Splice, SqlText } from "../../sql/text.js";
import { nameParts, nodesOf } from "../../sql/tree.js";
import { readRows } from "../read-rows.js";
import { relationsSql } from "./catalogue-query.js";
import type { Copies } from "./copies.js";

interface Relation {
  given: string;
  schema: string;
  name: string;
  view: string | null;
  isBarrier: boolean;
}

/**
 * A query that reads the copies in place of their tables. A view over one is replaced by its own query, but for a
 * security barrier, which would then be planned more freely than it really is. Every other table gets its schema, so
 * that a WITH query around the view cannot capture its name.
 */
export async function redirected(
  gateway: Gateway,
  sql: string,
  copies: Copies,
): Promise<{ sql: string; readsCopy: boolean }> {
  const { body, tree } = await parse(sql);
  const text = new SqlText(body);
  const ranges = rangesIn(tree).map((range) => ({
    range,
    given: qualifiedName({ schema: range.schemaname ?? "", name: range.relname ?? "" }),
  }));
  const relations = await readRows<Relation>(gateway, relationsSql(ranges.map(({ given }) => given)));
  const inFull = nodesOf(tree, "ColumnRef").filter(({ fields = [] }) => fields.length === 3);
  const splices = new Map<number, Splice>();
  let readsCopy = false;

  for (const { range, given } of ranges) {
    const relation = relations.find((one) => one.given === given);
    if (!relation) continue;
    const part = copies.partNamed(relation.schema, relation.name);
    const copy = part && copies.names.get(part);
    const view = relation.view && !relation.isBarrier ? await redirected(gateway, relation.view, copies) : undefined;
    const span = text.span(range.location, 1 + 2 * [range.catalogname, range.schemaname].filter(Boolean).length);
    if (!copy && !view?.readsCopy) {
      splices.set(span.start, { ...span, text: qualifiedName(relation) });
      continue;
    }
    readsCopy = true;
    // `archive.orders.id` names a table by its schema, which a copy does not have.
    const references = inFull.filter(
      ({ fields }) => String(nameParts(fields).slice(0, 2)) === String([relation.schema, relation.name]),
    );
    const alias = quoteName(references.length > 0 ? (copy ?? relation.name) : relation.name);
    for (const { location = 0 } of references) splices.set(location, { ...text.span(location, 3), text: alias });
    const source = copy ? `pg_temp.${quoteName(copy)}` : `(${view?.sql}\n)`;
    const isBare = range.alias || (copy && quoteName(copy) === alias);
    splices.set(span.start, { ...span, text: isBare ? source : `${source} AS ${alias}` });
  }
  return { sql: text.spliced(...splices.values()), readsCopy };
}
