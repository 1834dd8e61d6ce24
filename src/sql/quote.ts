// The keywords that PostgreSQL does not accept as a bare table or column name.
const RESERVED = new Set(
  `all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
  column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
  current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze
  from full grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit
  localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references
  returning right select session_user similar some symmetric system_user table tablesample then to trailing true union
  unique user using variadic verbose when where window with`.split(/\s+/),
);

/** A name as SQL needs it: bare where that is safe, else in double quotes. */
export function quoteName(name: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) && !RESERVED.has(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

/** An attached table has no schema. */
export function qualifiedName({ schema, name }: { schema: string; name: string }): string {
  return schema ? `${quoteName(schema)}.${quoteName(name)}` : quoteName(name);
}

/** A string literal that means the same whatever `standard_conforming_strings` is. */
export function quoteText(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes("\\") ? `E${quoted.replaceAll("\\", "\\\\")}` : quoted;
}

/** A parameter that holds any number of values. */
export function arrayOf(values: (string | null | undefined)[]): string {
  const element = (value: string | null | undefined): string =>
    typeof value === "string" ? `"${value.replace(/["\\]/g, "\\$&")}"` : "NULL";
  return `{${values.map(element).join(",")}}`;
}
