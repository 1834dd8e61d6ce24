import type { Finding, Task } from "./task.js";

/** SQL whose result may differ from one time zone to another. */
const ZONED = /\b(current_(date|time\w*)|localtime\w*|now|today|yesterday|tomorrow|timestamptz|\w+_timestamp)\b/i;

/** Where the user has set a time zone and the answer hangs on it, the answer names it. */
export function withTimeZone(finding: Finding, { context }: Task): Finding {
  const zone = context.snapshot?.timeZone ?? context.gateway.bounds.scope.settings.timezone;
  if (!zone || !context.gateway.bounds.scope.settings.timezone || finding.answer.includes(zone)) return finding;
  const sql = finding.results.map((result) => result.sql).join("\n");
  const readsInstant = (context.snapshot?.tables ?? [])
    .filter(({ name }) => sql.includes(name))
    .some(({ columns }) =>
      columns.some(({ name, baseType }) => baseType.endsWith("with time zone") && sql.includes(name)),
    );
  const showsTime = finding.results.at(-1)?.kinds.includes("time");
  if (!ZONED.test(sql) && !readsInstant && !showsTime) return finding;
  const text = `\n\nDates and times are in the ${zone} time zone.`;
  context.emit({ type: "text", text });
  return { ...finding, answer: finding.answer + text };
}
