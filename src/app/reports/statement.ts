import { SqlExecutionError, UsageError } from "../../errors.js";
import type { Admitted, Gateway } from "../../gateway/gateway.js";
import { READ } from "../../gateway/policy.js";
import type { Cell } from "../../gateway/rows.js";
import { type Numbered, numberParameters, parseTemplate, type Template } from "../../sql/parameters.js";
import type { Parameter } from "../../store/reports.js";

const MOST_PARAMETERS = 100;
const [UNKNOWN_TYPE, NO_OPERATOR, AMBIGUOUS_OPERATOR, TWO_TYPES] = ["42P18", "42883", "42725", "42P08"];

/** What the server makes of a report's statement. */
export interface Described {
  template: Template;
  parameters: Parameter[];
  untyped: string[];
}

export async function templateOf(gateway: Gateway, sql: string): Promise<Template> {
  gateway.checkLength(sql);
  const template = await parseTemplate(sql);
  if (template.names.length <= MOST_PARAMETERS) return template;
  throw new UsageError("invalid_parameter", `A report has at most ${MOST_PARAMETERS} parameters.`);
}

/** Passes the statement through the read policy, with the values that will be bound to it. */
export function admit(gateway: Gateway, numbered: Numbered, values: ReadonlyMap<string, Cell>): Promise<Admitted> {
  const bound = numbered.slots.map(({ name }) => values.get(name) ?? null);
  return gateway.admit(numbered.sql, READ, bound).catch(numbered.rethrow);
}

/** Has the server check a statement and tell its parameters' types. Nothing runs. */
export async function describe(gateway: Gateway, sql: string): Promise<Described> {
  const template = await templateOf(gateway, sql);
  const untyped = new Set<string>();
  for (;;) {
    const numbered = numberParameters(template, untyped);
    const statement = await admit(gateway, numbered, new Map());
    let typeIds: number[];
    try {
      typeIds = await gateway.parameterTypes(statement);
    } catch (error) {
      const name = untypedIn(error, numbered);
      if (name === undefined || untyped.has(name)) numbered.rethrow(withHint(error, template));
      untyped.add(name as string);
      continue;
    }
    const types = await typesOf(gateway, typeIds);
    const parameters = template.names.map((name) => {
      const typed = numbered.slots.findIndex((slot) => slot.name === name && !slot.isTested);
      const { type = "text", labels } = types[typed] ?? {};
      return { name, type, labels: labels ?? undefined, nullable: template.nullable.has(name) };
    });
    return { template, parameters, untyped: [...untyped] };
  }
}

function untypedIn(error: unknown, { slots }: Numbered): string | undefined {
  if (!(error instanceof SqlExecutionError) || error.sqlstate !== UNKNOWN_TYPE) return undefined;
  return slots[Number(/\$(\d+)/.exec(error.message)?.[1]) - 1]?.name;
}

function withHint(error: unknown, { names, text }: Template): unknown {
  if (!(error instanceof SqlExecutionError)) return error;
  let hint: string | undefined;
  if (names.length > 0 && [NO_OPERATOR, AMBIGUOUS_OPERATOR, TWO_TYPES].includes(error.sqlstate ?? "")) {
    hint = "A parameter has one type, from its first use. A cast gives it another: :amount::numeric.";
  } else if (error.code === "unknown_column" && /\[\s*:\p{L}/u.test(text.sql)) {
    hint = "a[:n] is a slice that ends at the column n. For a parameter, write a[(:n)].";
  }
  return hint ? new SqlExecutionError(error.code, error.message, { ...error, hint, cause: error.cause }) : error;
}

/** With no modifier (-1), `char` is named `bpchar`: as `character` it would hold one letter. */
function typesOf(gateway: Gateway, ids: number[]): Promise<{ type: string; labels: string[] | null }[]> {
  const sql = `
    SELECT json_build_object('types', coalesce(json_agg(json_build_object(
      'type', format_type(t.oid, -1),
      'labels', (
        SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_catalog.pg_enum WHERE enumtypid IN (t.oid, t.typelem))
    ) ORDER BY ordinality), '[]'))::text
    FROM unnest('{${ids}}'::oid[]) WITH ORDINALITY AS given JOIN pg_catalog.pg_type t ON t.oid = given`;
  return gateway.catalogue(sql, "types");
}
