import { SqlExecutionError, UsageError } from "../../errors.js";
import type { Cell } from "../../gateway/rows.js";
import { arrayOf } from "../../sql/quote.js";
import type { Parameter, ParameterValue } from "../../store/reports.js";

/** Values by name, as a caller gives them: text, a number, a boolean, null, or a list of those. */
export type GivenValues = Record<string, unknown>;

/** The values that were given, as text. A name that is no parameter is refused, since it is probably a misspelt one. */
export function checkValues(parameters: Parameter[], given: GivenValues): Map<string, ParameterValue> {
  const values = new Map<string, ParameterValue>();
  const unknown = Object.keys(given).filter((name) => !parameters.some((parameter) => parameter.name === name));
  if (unknown.length > 0) {
    const has = parameters.length > 0 ? `It has ${listed(parameters.map(({ name }) => name))}.` : "It has none.";
    throw new UsageError("unknown_parameter", `The report has no parameter ${listed(unknown)}. ${has}`);
  }
  for (const { name, type } of parameters.filter(({ name }) => Object.hasOwn(given, name))) {
    const value = given[name];
    if (Array.isArray(value) && !isList(type)) {
      const advice = /^jsonb?$/.test(type) ? "Give JSON as a string." : `For a list, the report needs = ANY(:${name}).`;
      throw invalid(name, `takes one value, and was given several. ${advice}`);
    }
    values.set(name, Array.isArray(value) ? value.map((item) => textOf(name, item)) : textOf(name, value));
  }
  return values;
}

/** The text to bind for each parameter: the value that was given, or else its default. */
export function valuesToBind(parameters: Parameter[], given: GivenValues): Map<string, Cell> {
  const values = checkValues(parameters, given);
  const missing = parameters.filter((parameter) => !values.has(parameter.name) && parameter.default === undefined);
  if (missing.length > 0) {
    const wanted = missing.map(({ name, type }) => `:${name} (${type})`).join(", ");
    throw new UsageError("missing_parameter", `The report needs a value for ${wanted}.`);
  }
  return new Map(
    parameters.map(({ name, type, default: fallback }) => {
      const value = (values.has(name) ? values.get(name) : fallback) ?? null;
      if (Array.isArray(value)) return [name, arrayOf(value)];
      // A list may be written without its braces: 1,2,3.
      return [name, value !== null && isList(type) && !/^\s*[{[]/.test(value) ? `{${value}}` : value];
    }),
  );
}

/** Names the parameter whose value the server could not read. `names` are those behind `$1`, `$2` and so on. */
export function blameValue(error: unknown, names: string[]): unknown {
  if (!(error instanceof SqlExecutionError) || error.position || !/^2[23]/.test(error.sqlstate ?? "")) return error;
  // The context is translated, but its last line ends alike everywhere: `portal "pgtalk_export" parameter $2 = '...'`.
  const context = String((error.cause as { where?: string } | undefined)?.where ?? "");
  const name = names[Number(/^(?:[^"\n]|"pgtalk_\w+")*?\$(\d+)(?: = |$)/m.exec(context)?.[1]) - 1];
  return name === undefined ? error : invalid(name, `cannot take that value: ${error.message}.`);
}

function isList(type: string): boolean {
  return type.endsWith("[]");
}

function textOf(name: string, value: unknown): Cell {
  if (value === null) return null;
  if (!["string", "number", "boolean"].includes(typeof value)) {
    throw invalid(name, "must be text, a number, a boolean, null or a list of those. Give JSON as a string.");
  }
  if (/[\0\p{Surrogate}]/u.test(String(value))) throw invalid(name, "holds a NUL character or broken Unicode.");
  return String(value);
}

function listed(names: string[]): string {
  return names
    .slice(0, 20)
    .map((name) => `:${name.slice(0, 100)}`)
    .join(", ");
}

function invalid(name: string, problem: string): UsageError {
  return new UsageError("invalid_parameter", `:${name} ${problem}`);
}
