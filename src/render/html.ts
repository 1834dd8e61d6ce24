import { createHash } from "node:crypto";
import type { Cell, Kind } from "../gateway/rows.js";
import { type ChartKind, requestedChart } from "../language/chart-request.js";
import { type Result, type Turn, titleOf } from "../store/turn.js";
import { cellText, rowCount } from "./cells.js";
import { STYLE } from "./html-style.js";
import { markupText as text } from "./markup.js";
import { chartsFor } from "./requested-chart.js";
import { sqlTokens } from "./sql-tokens.js";
import { toSvgs } from "./svg-chart.js";

/** Text longer than this may break anywhere, so that it cannot push the other columns out of sight. */
const LONG_CELL = 60;

/** A chat as one page that needs no other file. Its policy lets nothing run or load, should escaping ever fail. */
export function toHtml(turns: Turn[], title: string): string {
  const styleHash = createHash("sha256").update(STYLE).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${text(title)}</title>
<style>${STYLE}</style>
</head>
<body>
<h1>${text(title)}</h1>
<main>
${turns.map(article).join("\n")}
</main>
<footer>Made with pgtalk</footer>
</body>
</html>
`;
}

function article({ at, kind, question, answer, warnings, results }: Turn): string {
  const last = results.at(-1);
  const earlier = results.slice(0, -1);
  return [
    "<article>",
    `<time datetime="${text(at)}">${text(at.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC"))}</time>`,
    `<h2>${text(titleOf({ kind, question }))}</h2>`,
    kind === "sql" && !last && code(question),
    answer && `<p>${text(answer)}</p>`,
    ...warnings.map((warning) => `<p class="warning"><strong>Warning:</strong> ${text(warning)}</p>`),
    last && figures(last, kind === "question" ? requestedChart(question) : undefined) + table(last) + code(last.sql),
    earlier.length > 0 &&
      `<details open><summary>Earlier queries (${earlier.length})</summary>
${earlier.map((result) => code(result.sql) + table(result)).join("\n")}</details>`,
    "</article>",
  ]
    .filter(Boolean)
    .join("\n");
}

function figures(result: Result, kind: ChartKind | undefined): string {
  const { charts, problem } = chartsFor(result, kind);
  if (problem) return `<p class="warning">${text(problem)}</p>\n`;
  return charts
    .map((chart) => `<figure><figcaption>${text(chart.title)}</figcaption>${toSvgs(chart).join("")}</figure>\n`)
    .join("");
}

function table(result: Result): string {
  const { columns, kinds, cells, truncated } = result;
  const head = columns.map((name, index) => `<th${classOf(kinds[index], null)}>${text(name)}</th>`);
  const body = cells.map((row) => `<tr>${row.map((cell, index) => data(cell, kinds[index])).join("")}</tr>\n`);
  const grid = `<div class="rows"><table><thead><tr>${head.join("")}</tr></thead>
<tbody>${body.join("")}</tbody></table></div>`;
  return `${columns.length > 0 ? grid : ""}<p class="${truncated ? "warning" : "count"}">${rowCount(result)}</p>\n`;
}

function data(cell: Cell, kind: Kind | undefined): string {
  return `<td${classOf(kind, cell)}>${cell === null ? `<i>${cellText(cell)}</i>` : text(cellText(cell))}</td>`;
}

function classOf(kind: Kind | undefined, cell: Cell): string {
  if (kind === "number" || kind === "time") return ` class="${kind}"`;
  return cell !== null && cell.length > LONG_CELL ? ' class="long"' : "";
}

function code(sql: string): string {
  const tokens = sqlTokens(sql).map((token) =>
    token.kind ? `<span class="${token.kind}">${text(token.text)}</span>` : text(token.text),
  );
  return `<pre><code>${tokens.join("")}</code></pre>`;
}
