import type { Node } from "libpg-query";
import type { Statement } from "./parse.js";
import { quoteName, quoteText } from "./quote.js";
import { SqlText } from "./text.js";
import { as, nodesOf } from "./tree.js";

/** For an EXPLAIN: its query, with blanks for what comes before `start`, and whether it runs that query too. */
export function explanationOf({ body, tree }: Statement): { query: string; start: number; runs: boolean } | undefined {
  const explain = as(tree, "ExplainStmt");
  if (!explain) return undefined;
  const options = (explain.options ?? []).flatMap((option) => as(option, "DefElem") ?? []);
  const text = new SqlText(body);
  const words = text.tokens.map((token) => token.text);
  // A bracket after EXPLAIN may also open the query.
  const first = options.length > 0 && words[1] === "(" ? words.indexOf(")") + 1 : options.length + 1;
  const opening = { start: 0, end: text.tokens[first]?.start ?? 0 };
  return {
    query: text.spliced({ ...opening, text: text.slice(opening).replace(/./gsu, " ") }),
    start: opening.end,
    runs: !onlyPlanned(tree),
  };
}

/** The statement of an EXPLAIN that does not run it. */
export function onlyPlanned(tree: Node): Node | undefined {
  const explain = as(tree, "ExplainStmt");
  const runs = nodesOf(explain?.options, "DefElem").some(({ defname, arg }) => {
    const off =
      /^(false|off)$/i.test(as(arg, "String")?.sval ?? "") || (as(arg, "Integer") && !as(arg, "Integer")?.ival);
    return defname === "analyze" && !off;
  });
  return runs ? undefined : explain?.query;
}

/** The options of an EXPLAIN, as SQL. */
export function explainOptions(tree: Node): string[] {
  return nodesOf(as(tree, "ExplainStmt")?.options, "DefElem").map(({ defname = "", arg }) => {
    const value = arg ? (as(arg, "String")?.sval ?? (as(arg, "Integer")?.ival ? "on" : "off")) : "on";
    return `${quoteName(defname)} ${quoteText(value)}`;
  });
}
