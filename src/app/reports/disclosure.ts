import type { Node } from "libpg-query";
import type { Gateway } from "../../gateway/gateway.js";
import { withoutLiterals } from "../../sql/literals.js";
import { qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import { relationsIn } from "../../sql/relations.js";
import type { Parameter, StoredReport } from "../../store/reports.js";
import { type Library, mayChange } from "./library.js";

// A report's literals and defaults may be copied from its author's rows: an email address, a tenant's id.

/** A report as one person may see it. */
export interface Report {
  name: string;
  description: string;
  /** With `valuesHidden`, it has `?` for each literal and no comments. */
  sql: string;
  parameters: Parameter[];
  savedAt: string;
  savedBy: string;
  /** Whether its literals and defaults are kept from this person, who may not read all that its author could. */
  valuesHidden: boolean;
  /** Whether this person may replace or delete it. */
  mayChange: boolean;
}

/** Values are shown to their author, to those with the same rights, and to whoever can read all rows of all its tables. */
export async function disclose(library: Library, reports: StoredReport[]): Promise<Report[]> {
  const isOwn = ({ rights, author }: StoredReport): boolean =>
    rights === library.rights || (author !== undefined && author === library.person?.id);
  const doubted = reports.filter((report) => !isOwn(report));
  const { isSuperuser, readable } = await wholeTables(library.gateway, doubted);
  return reports.map((report) => {
    const { name, description, sql, parameters, savedAt, savedBy, relations } = report;
    const readsAll = relations.length > 0 && relations.every((relation) => readable.has(relation));
    const isShown = isOwn(report) || isSuperuser || readsAll;
    return {
      name,
      description,
      sql: isShown ? sql : withoutLiterals(sql),
      parameters: isShown ? parameters : parameters.map(withoutDefault),
      savedAt,
      savedBy,
      valuesHidden: !isShown,
      mayChange: mayChange(library, report),
    };
  });
}

/** What a statement's names mean to its author. Under another's search path they may be another tenant's tables. */
export async function resolveRelations(gateway: Gateway, tree: Node): Promise<string[]> {
  const names = relationsIn(tree).map(({ schema, name }) =>
    schema ? qualifiedName({ schema, name }) : quoteName(name),
  );
  const sql = `
    SELECT json_build_object('relations', coalesce(json_agg(DISTINCT coalesce(${FULL_NAME}, given)), '[]'))::text
    FROM unnest(ARRAY[${names.map(quoteText)}]::text[]) AS given
    LEFT JOIN pg_catalog.pg_class c ON c.oid = pg_catalog.to_regclass(given)
    LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace`;
  return gateway.catalogue(sql, "relations");
}

const FULL_NAME = "quote_ident(n.nspname) || '.' || quote_ident(c.relname)";

/** A view is never one of them, since it may choose its rows by who asks. */
async function wholeTables(
  gateway: Gateway,
  reports: StoredReport[],
): Promise<{ isSuperuser: boolean; readable: Set<string> }> {
  if (reports.length === 0) return { isSuperuser: false, readable: new Set() };
  const names = [...new Set(reports.flatMap(({ relations }) => relations))];
  const sql = `
    SELECT json_build_object('access', json_build_object(
      'isSuperuser', (SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user),
      'tables', coalesce(json_agg(json_build_object(
        'full', ${FULL_NAME}, 'schema', n.nspname, 'name', c.relname, 'visible', pg_table_is_visible(c.oid))), '[]')))::text
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE ${FULL_NAME} = ANY (ARRAY[${names.map(quoteText)}]::text[]) AND c.relkind IN ('r', 'p', 'm')
      AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid)`;
  type Found = { full: string; schema: string; name: string; visible: boolean };
  const { isSuperuser, tables } = await gateway.catalogue<{ isSuperuser: boolean; tables: Found[] }>(sql, "access");
  const listed = gateway.bounds.scope.tables;
  const readable = new Set(tables.filter((table) => listed?.has(table) ?? true).map(({ full }) => full));
  return { isSuperuser: isSuperuser && !listed, readable };
}

/** NULL tells nothing. */
function withoutDefault(parameter: Parameter): Parameter {
  return { ...parameter, default: parameter.default === null ? null : undefined };
}
