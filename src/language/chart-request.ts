export const CHART_KINDS = ["bar", "line", "area", "pie", "scatter"] as const;
/** `any` leaves the kind to the result's shape. */
export type ChartKind = (typeof CHART_KINDS)[number] | "any";

const CHART = "[ -]?(?:chart|graph|plot|diagram)s?\\b";
const named = (english: string, others: string): RegExp => new RegExp(`\\b(?:${english})${CHART}|${others}`, "iu");

/** "Line items", "a film's plot" and "the chart of accounts" ask for none, so a word alone is not enough. */
const REQUESTS: [ChartKind, RegExp][] = [
  [
    "pie",
    named(
      "pie|donut|doughnut",
      "\\bas a pie\\b|(kreis|torten)diagramm|gr[aá]fic[oa] (circular|de (pastel|tarta|torta|pizza))|en camembert|饼图|円グラフ",
    ),
  ],
  ["scatter", named("scatter", "\\bas a scatter\\b|streudiagramm|de dispersi[oó]n|nuage de points|散点图|散布図")],
  ["area", named("area", "flächendiagramm|gr[aá]fic[oa] de áreas?|面积图")],
  [
    "line",
    named("line", "\\bas (a line|lines)\\b(?! item)|liniendiagramm|gr[aá]fic[oa] de l[ií]n(ea|ha)s?|折线图|折れ線"),
  ],
  [
    "bar",
    named(
      "bar|column",
      "\\bas bars\\b|histogram|(balken|säulen)diagramm|gr[aá]fic[oa] de barras|(graphique|diagramme) (à|en) barres|[柱条][状形]图|棒グラフ",
    ),
  ],
  [
    "any",
    /(?:^|[,.;] |\b(?:please|now|and|then|you) )(?:chart|graph|plot)\b(?! of accounts)|\bvisuali[sz]e\b|\b(?:an?|draw the) (?:chart|graph)\b(?! of accounts)|\bas a (?:plot|diagram)\b|\b(?:ein|als) diagramm|\b(?:un|um) gr(?:[aá]fico|aphique)|图表|グラフ/iu,
  ],
];

/** The chart that a question asks for, if it asks for one. */
export function requestedChart(question: string): ChartKind | undefined {
  // In "bars, not a pie chart" the pie is no request.
  const wanted = question.replace(
    new RegExp(`\\b(?:no|not|without|instead of|rather than) (?:\\w+ ){0,3}?${CHART}`, "gi"),
    "",
  );
  return REQUESTS.find(([, request]) => request.test(wanted))?.[0];
}

/** The words that ask for a chart name nothing in the database. */
export function withoutChartWords(question: string): string {
  const words =
    /\b(?:(?:pie|donut|doughnut|scatter|area|line|bar|column)[ -]?)?(?:chart|graph|plot|diagram)s?\b|\bas (?:a pie|a line|lines|bars)\b|\b(?:histogram|visuali[sz]e|draw)\b/gi;
  return requestedChart(question) ? question.replace(words, "") : question;
}
