/** The report's only style sheet. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f5f6f8; --rule: #e1e4e9; --ink: #1b2028; --soft: #5d6674;
  --keyword: #1d5fb4; --string: #17714f; --number: #a3520a; --warning: #fff5df; --amber: #d99415;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #14171c; --panel: #1d2128; --rule: #2e343e; --ink: #e4e7ec; --soft: #9aa3b1;
    --keyword: #7db4f5; --string: #71cfa6; --number: #f0b070; --warning: #2e2614;
  }
}
body {
  max-width: 52rem; margin: 0 auto; padding: 3rem 1.25rem;
  background: var(--page); color: var(--ink); font: 1rem/1.55 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 1.9rem; line-height: 1.2; letter-spacing: -0.02em; }
h2 { margin: 0.2rem 0 0.6rem; font-size: 1.25rem; line-height: 1.3; }
h1, h2, p, pre, figcaption { white-space: pre-wrap; overflow-wrap: anywhere; }
article { margin-top: 2.25rem; padding-top: 1.75rem; border-top: 1px solid var(--rule); }
time, figcaption, summary, footer, .count { color: var(--soft); font-size: 0.85rem; }
footer { margin-top: 3rem; }
summary { cursor: pointer; }
.warning { padding: 0.6rem 0.9rem; border-left: 3px solid var(--amber); background: var(--warning); }
.count { margin: 0.4rem 0 1rem; }
figure { margin: 1.5rem 0; }
figcaption { margin-bottom: 0.5rem; font-weight: 600; }
svg { display: block; max-width: 100%; height: auto; color: var(--soft); }
svg + svg { margin-top: 1rem; }
.rows {
  box-sizing: border-box; width: fit-content; min-width: 50%; max-width: 100%; margin-top: 1rem; overflow: auto;
  border: 1px solid var(--rule); border-radius: 6px;
}
@media screen { .rows:has(tr:nth-child(31)) { max-height: 32rem; } }
table { width: 100%; border-spacing: 0; font-size: 0.875rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.35rem 0.8rem; text-align: left; vertical-align: top; white-space: pre-wrap; }
th { position: sticky; top: 0; background: var(--panel); font-weight: 600; }
td { border-top: 1px solid var(--rule); }
td.long { min-width: 16rem; overflow-wrap: anywhere; }
td.number, td.time { white-space: nowrap; }
th.number, td.number { text-align: right; }
td i, code .comment { color: var(--soft); }
pre { padding: 0.8rem 1rem; border-radius: 6px; background: var(--panel); }
pre, code { font: 0.82rem/1.55 ui-monospace, Menlo, Consolas, monospace; }
code .keyword { color: var(--keyword); }
code .string { color: var(--string); }
code .number { color: var(--number); }
@media print {
  body { max-width: none; padding: 0; }
  .rows { overflow: visible; }
  table { font-size: 0.75rem; }
  th { position: static; }
  th, td { overflow-wrap: anywhere; }
  td.long { min-width: 0; }
  time, h2 { display: block; break-after: avoid; }
  figure, pre, tr { break-inside: avoid; }
  details::details-content { content-visibility: visible; }
}
`;
