import { quoteName, quoteText } from "../sql/quote.js";
import { firstRows } from "./attached.js";
import { constraintsOf, factsOf } from "./describe-rules.js";
import type { Sample, Samples } from "./samples.js";
import type { Column, Link, Table } from "./snapshot.js";
import { termsOf } from "./words.js";

export interface Detail {
  samples: Samples;
  isPrivate(table: Table, column: Column): boolean;
  /** Also what an INSERT must know: required and generated columns. */
  forWriting?: boolean;
  /** Leaves out comments on columns, to save room. */
  brief?: boolean;
  /** Leaves out what says little for its length, since every token costs a small model time. */
  terse?: boolean;
  /** Also what is seldom needed: exact types, NOT NULL, CHECKs, what a delete does, and triggers. */
  whole?: boolean;
  /** Of these tables, only these columns. */
  narrowed?: Map<Table, Set<Column>>;
  /** Columns to leave out. */
  omits?(column: Column): boolean;
  /** Saves tokens: keywords of keys in lower case, no target column of the same name, and `'x' etc` for `e.g. 'x'`. */
  clipped?: boolean;
}

const SHORT_TYPES: Record<string, string> = {
  integer: "int",
  "character varying": "text",
  character: "text",
  "double precision": "float8",
  "timestamp without time zone": "timestamp",
  "timestamp with time zone": "timestamptz",
  "time without time zone": "time",
};
const MOST = { categories: 8, labels: 40, keys: 20, comment: 300, terseComment: 120 };

/** A table on one line, in a shorthand of DDL that every model reads well. */
export function describeTable(table: Table, detail: Detail): string {
  const outgoing = table.links.filter((link) => link.from === table);
  const { terse, whole = false, isPrivate } = detail;
  const shown = table.columns.filter((column) => detail.narrowed?.get(table)?.has(column) ?? true);
  const parts = shown
    .filter((column) => !detail.omits?.(column))
    .map((column) => describeColumn(table, column, outgoing, detail));
  if (table.primaryKey.length > 1) parts.push(`${primaryKey(detail)} (${list(table.primaryKey)})`);
  for (const link of outgoing.filter(({ columns }) => columns.length > 1)) {
    parts.push(`FOREIGN KEY (${list(link.columns)}) ${reference(link, whole)}`);
  }
  if (!terse) parts.push(...constraintsOf(table, isPrivate, whole));
  const left = table.columns.length - shown.length;
  const notes = [
    table.comment?.slice(0, MOST.comment),
    table.partitions.length > 0 ? "partitioned" : undefined,
    left > 0 ? `${left} more columns${terse ? "" : ", which search_schema finds"}` : undefined,
    ...(terse ? [] : factsOf(table, isPrivate, detail)),
  ];
  return `${table.kind.toUpperCase()} ${table.ref} (${parts.join(", ")})${remark([...notes, firstRows(table, detail.samples)])}`;
}

/** `a.x = b.y`, under the tables' own names or the given aliases. */
export function joinCondition(link: Link, from = link.from.ref, to = link.to.ref): string {
  return link.columns
    .map((column, index) => `${from}.${quoteName(column)} = ${to}.${quoteName(link.targets[index] ?? "")}`)
    .join(" AND ");
}

function describeColumn(table: Table, column: Column, links: Link[], detail: Detail): string {
  const link = links.find(({ columns }) => String(columns) === column.name);
  const { brief, terse = false, whole = false } = detail;
  // A geometry's SRID decides whether a distance is in metres or degrees, and a vector's size what it compares with.
  const exact = whole || /\b(geometry|geography|vector)$/.test(column.type) ? column.fullType : undefined;
  const words = [quoteName(column.name), exact ?? SHORT_TYPES[column.type] ?? column.type];
  const isKey = String(table.primaryKey) === column.name;
  if (isKey) words.push(primaryKey(detail));
  else if (!terse && table.uniques.some((columns) => String(columns) === column.name)) words.push("UNIQUE");
  if (detail.forWriting && column.generated) words.push("GENERATED");
  else if (detail.forWriting && column.hasDefault) words.push("DEFAULT");
  else if (detail.forWriting && column.notNull) words.push("NOT NULL");
  if (whole && column.notNull && !isKey && !words.includes("NOT NULL")) words.push("NOT NULL");
  if (link?.unique && detail.clipped) words.push(clippedReference(link));
  else if (link?.unique) words.push(reference(link, whole || (detail.forWriting && !terse)));
  const comment = brief || (terse && link) ? undefined : usefulComment(table, column, terse);
  const sample = terse && link ? undefined : detail.samples.get(column);
  // A key of a JSON object is judged as a column of that name would be.
  const isSecret = (key: string): boolean =>
    detail.isPrivate(table, { ...column, id: undefined, name: key, type: "text" });
  const values = detail.isPrivate(table, column) ? "private" : describeValues(column, sample, detail, isSecret);
  const deleted =
    table.softDelete?.column === column ? `live rows: ${quoteName(column.name)} ${table.softDelete.live}` : undefined;
  const unit = /cents/i.test(column.name + comment) ? undefined : column.unit;
  return words.join(" ") + remark([link && doubtOf(link, terse), deleted, unit && `in ${unit}`, comment, values]);
}

function describeValues(
  { labels, allowed }: Column,
  sample: Sample | undefined,
  { terse, clipped }: Detail,
  isSecret: (key: string) => boolean,
): string | undefined {
  if (labels) return some(labels.map(quoteText), MOST.labels);
  if (allowed) return some(allowed, MOST.labels);
  if (sample?.keys.size) {
    const keys = [...sample.keys].map(
      ([key, values]) => `${JSON.stringify(key)}: ${isSecret(key) ? "private" : values.slice(0, 3).join("|")}`,
    );
    return `{${some(keys, MOST.keys)}}`;
  }
  const first = sample?.values.find((value) => value.trim());
  if (!sample || first === undefined) return undefined;
  if (sample.category && sample.values.length <= MOST.categories) return sample.values.map(quoteText).join(", ");
  // Each digit is a token of its own, so an address or a telephone number is dear.
  const dear = first.length > 24 || /@|\/\/|www\.|(\d\D*){9}/.test(first);
  if (terse && dear) return undefined;
  return clipped ? `${quoteText(first)} etc` : `e.g. ${quoteText(first)}`;
}

const EMPTY_WORDS = new Set(termsOf("unique identifier id foreign primary key referencing references table name"));

/** "The name of the city" tells a model nothing that `city.name` does not. */
function usefulComment(table: Table, { name, comment }: Column, terse: boolean): string | undefined {
  if (!comment) return undefined;
  const known = new Set(termsOf(`${table.name} ${name}`));
  const news = termsOf(comment).filter((term) => !known.has(term) && !EMPTY_WORDS.has(term));
  // A comment that names its column again and adds one word, "located" or "used", is a gloss.
  const isGloss = terse && news.length === 1 && termsOf(name).every((term) => termsOf(comment).includes(term));
  return news.length === 0 || isGloss ? undefined : comment.slice(0, terse ? MOST.terseComment : MOST.comment);
}

function primaryKey({ clipped }: Detail): string {
  return clipped ? "primary key" : "PRIMARY KEY";
}

function clippedReference({ to, columns, targets }: Link): string {
  return `references ${to.ref}${String(targets) === String(columns) ? "" : `(${list(targets)})`}`;
}

function reference({ to, targets, onDelete }: Link, withAction = false): string {
  return `REFERENCES ${to.ref}(${list(targets)})${withAction && onDelete ? ` ON DELETE ${onDelete}` : ""}`;
}

/** A small model makes no use of knowing that a join to a unique column is a guess. */
function doubtOf({ to, targets, declared, unique }: Link, terse: boolean): string | undefined {
  if (!unique) return `may join ${to.ref}(${list(targets)}), which may repeat`;
  return declared || terse ? undefined : "guessed from names";
}

function list(names: string[]): string {
  return names.map(quoteName).join(", ");
}

function some(items: string[], most: number): string {
  return [...items.slice(0, most), ...(items.length > most ? ["…"] : [])].join(", ");
}

/** Stored text cannot end the comment, or start a line of its own. */
function remark(notes: (string | undefined)[]): string {
  const text = notes.filter(Boolean).join("; ");
  return text ? ` /* ${text.replace(/[\r\n]+/g, " ").replaceAll("*/", "* /")} */` : "";
}
