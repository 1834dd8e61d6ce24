import type { Column, Table } from "./snapshot.js";
import { wordsOf } from "./words.js";

const DELETED = "(soft ?)?(deleted|discarded|removed|trashed)";
const DELETED_WHEN = new RegExp(
  `^(${DELETED} ?((at|on|date|time|date ?time|ts|timestamp)( utc)?)?|(date|ts) ?deleted?|delet(e|ion) ?(date|time))$`,
);
const DELETED_FLAG = new RegExp(`^(is ?)?${DELETED}( ?flag)?$`);

/** The column that marks a row as deleted, by its comment or the names that frameworks give it. */
export function softDeleteOf(columns: Column[]): Table["softDelete"] {
  for (const column of columns) {
    if (column.family === "time" && !column.notNull && /\bsoft[- ]?delet/i.test(column.comment ?? ""))
      return { column, live: "IS NULL" };
    if (!/delet|discarded|removed|trashed/i.test(column.name)) continue;
    const name = wordsOf(column.name).join(" ");
    // A time that every row has tells when it went into a table of deleted things.
    if (column.family === "time" && !column.notNull && DELETED_WHEN.test(name)) return { column, live: "IS NULL" };
    if (column.family === "boolean" && DELETED_FLAG.test(name)) return { column, live: "IS NOT TRUE" };
    if (column.family === "number" && DELETED_FLAG.test(name) && (column.notNull || name.startsWith("is")))
      return { column, live: column.notNull ? "= 0" : "IS DISTINCT FROM 1" };
  }
  return undefined;
}

const HUNDREDTHS = "(cents|pence|pennies|centavos|centimes|minor (currency )?units?|smallest currency unit)";
const NAMED_SO = new RegExp(`\\b(${HUNDREDTHS}|(amount|price|total|cost|fee|balance) (cent|minor))\\b`);
const TOLD_SO = new RegExp(`(?<!\\bnot )\\bin (\\w+ )?${HUNDREDTHS}\\b|\\(${HUNDREDTHS}\\)|^${HUNDREDTHS}\\b`, "i");

export function unitOf({ name, family, comment = "" }: Pick<Column, "name" | "family" | "comment">): Column["unit"] {
  if (family !== "number" || !/cent|pen[cn]|minor|smallest/i.test(name + comment)) return undefined;
  return NAMED_SO.test(wordsOf(name).join(" ")) || TOLD_SO.test(comment) ? "cents" : undefined;
}

const TEXT = /'(?:[^']|'')*'/g;
const CAST = /::[a-z]+( varying)?(\[\])?/g;

/** The values of `size IN ('s', 'm')`, which the server prints as `size = ANY (ARRAY['s'::text, 'm'::text])`. */
export function allowedValues(condition: string): string[] | undefined {
  const texts = condition.match(TEXT) ?? [];
  const outline = condition.replace(TEXT, "?").replace(CAST, "").replace(/[()]/g, "");
  const list = /^(?:(?:\w+|"[^"]+") IS NULL OR )?(?:\w+|"[^"]+") = ANY ARRAY\[((?:\?|\d+)(?:, (?:\?|\d+))*)\]$/.exec(
    outline,
  );
  return list?.[1]?.split(", ").map((item) => (item === "?" ? (texts.shift() ?? "") : item));
}

const PLATFORM_SCHEMAS = new RegExp(
  `^(${`
    auth vault storage _?realtime _analytics extensions graphql(_public)? pgsodium(_masks)? supabase_\\w+ pgbouncer
    neon(_auth)? hdb_(catalog|views) _heroku heroku_ext aws_(commons|lambda|ml|s3) rdsadmin google_(ml|vacuum_mgmt)
    _?timescaledb_\\w+ pglogical partman pgboss graphile_worker sqitch drizzle`
    .trim()
    .split(/\s+/)
    .join("|")})$`,
);

/** Schemas that Supabase, Neon, Hasura, Heroku, RDS and common tools keep for themselves. */
export function isPlatformSchema(name: string): boolean {
  return PLATFORM_SCHEMAS.test(name);
}
