import { requireSnapshot } from "../agent/context.js";
import { withoutCopies } from "../schema/copies.js";
import { type Column, estimatedRows, type Table } from "../schema/snapshot.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** The tables that a session's role may read, as plain JSON. It holds no stored value. */
export async function outlineSchema(session: Session, options: QueryOptions = {}) {
  const context = await session.context(options);
  const snapshot = requireSnapshot(context);
  // Where each tenant has a schema, a tenant is not told who the others are.
  const { tables } = context.gateway.tenant ? withoutCopies(snapshot, "") : snapshot;
  const shown = new Set(tables);

  const outlineColumn = (table: Table, column: Column) => ({
    name: column.name,
    type: column.fullType ?? column.type,
    nullable: !column.notNull,
    generated: column.generated,
    comment: column.comment,
    private: context.privacy.isPrivate(table, column),
    labels: column.labels,
  });
  const outlineTable = (table: Table) => ({
    schema: table.schema,
    name: table.name,
    ref: table.ref,
    kind: table.kind,
    comment: table.comment,
    rows: estimatedRows(table),
    rowSecurity: table.rowSecurity,
    primaryKey: table.primaryKey,
    uniqueKeys: table.uniques.filter((key) => String(key) !== String(table.primaryKey)),
    foreignKeys: table.links
      .filter(({ from, to }) => from === table && shown.has(to))
      .map(({ columns, to, targets, declared }) => ({ columns, schema: to.schema, table: to.name, targets, declared })),
    columns: table.columns.map((column) => outlineColumn(table, column)),
  });
  return { tables: tables.map(outlineTable), warnings: snapshot.lost };
}
