import type { Finding, HealthReport, Severity, Skipped } from "../advice/health/finding.js";
import { groupBy } from "../group-by.js";
import { highlightSql } from "./highlight.js";
import { paint, type Screen, type Style, safeLine, safeText } from "./terminal.js";
import { wrap } from "./width.js";

const STYLES: Record<Severity, Style> = { critical: "red", warning: "yellow", info: "cyan" };

/** The verdict, then up to `most` findings for each check and severity, then what was not checked. */
export function renderHealth({ summary, findings, skipped }: HealthReport, screen: Screen, most = 5): string {
  const groups = [...groupBy(findings, ({ severity, check }) => `${severity} ${check}`).values()];
  return [
    paint(screen, "bold", indented(summary, 0, screen)),
    ...groups.flatMap((group) => renderGroup(group, screen, most)),
    ...(skipped.length > 0 ? [paint(screen, "dim", renderSkipped(skipped, screen))] : []),
  ].join("\n\n");
}

function renderGroup(group: Finding[], screen: Screen, most: number): string[] {
  const [{ severity, check }] = group as [Finding];
  const count = group.length > 1 ? ` (${group.length})` : "";
  const blocks = group
    .slice(0, most)
    .map(({ object, evidence, why, fix }, at) =>
      [
        ...(at === 0 ? [paint(screen, STYLES[severity], `${severity.toUpperCase()} ${check}${count}`)] : []),
        `  ${paint(screen, "bold", safeLine(object))}`,
        indented(evidence, 2, screen),
        ...(why === group[at - 1]?.why ? [] : [paint(screen, "dim", indented(why, 2, screen))]),
        highlightSql(indentedSql(fix), screen),
      ].join("\n"),
    );
  const more = group.length - blocks.length;
  return more > 0 ? [...blocks, paint(screen, "dim", `  And ${more} more. pgtalk health --all lists them.`)] : blocks;
}

function renderSkipped(skipped: Skipped[], screen: Screen): string {
  const lines = [...groupBy(skipped, ({ reason }) => reason)].map(([reason, same]) =>
    indented(`${same.map(({ check }) => check).join(", ")}: ${reason}`, 2, screen),
  );
  return ["Not checked:", ...lines].join("\n");
}

function indented(text: string, by: number, { width }: Screen): string {
  return safeText(text)
    .split("\n")
    .flatMap((line) => (width === Infinity ? line : wrap(line, Math.max(20, width - by))))
    .map((line) => " ".repeat(by) + line)
    .join("\n");
}

/** It is to be copied, so it is not wrapped, and a line break within a name gets no indent. */
function indentedSql(sql: string): string {
  return `    ${sql.replace(/--.*|"[^"]*"|'[^']*'|\n/g, (part) => (part === "\n" ? "\n    " : part))}`;
}
