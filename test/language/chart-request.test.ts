import { expect, test } from "vitest";
import { requestedChart } from "../../src/language/chart-request.js";

test.each([
  ["Orders by state as a pie chart", "pie"],
  ["Bar graph of revenue per month", "bar"],
  ["Show it as a line chart instead of a pie chart", "line"],
  ["Scatterplot of price against weight", "scatter"],
  ["Pedidos por país en un gráfico de barras", "bar"],
  ["Plot revenue by week", "any"],
  ["Can you make a chart of signups?", "any"],
  ["What is the plot of Alien?", undefined],
  ["Show the chart of accounts", undefined],
  ["Which bars sold the most pie as line items?", undefined],
  ["Revenue by month, without a chart", undefined],
])("%s asks for %s", (question, kind) => {
  expect(requestedChart(question)).toBe(kind);
});
