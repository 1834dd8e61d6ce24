import type { Statement } from "./parse.js";
import { SqlText } from "./text.js";
import { as } from "./tree.js";

/** For an EXPLAIN: its query, with blanks for what comes before `start`, and whether it runs that query too. */
export function explanationOf({ body, tree }: Statement): { query: string; start: number; runs: boolean } | undefined {
  const explain = as(tree, "ExplainStmt");
  if (!explain) return undefined;
  const options = (explain.options ?? []).flatMap((option) => as(option, "DefElem") ?? []);
  const text = new SqlText(body);
  const words = text.tokens.map((token) => token.text);
  // A bracket after EXPLAIN may also open the query.
  const first = options.length > 0 && words[1] === "(" ? words.indexOf(")") + 1 : options.length + 1;
  const runs = options.some(({ defname, arg }) => {
    const off =
      /^(false|off)$/i.test(as(arg, "String")?.sval ?? "") || (as(arg, "Integer") && !as(arg, "Integer")?.ival);
    return defname === "analyze" && !off;
  });
  const opening = { start: 0, end: text.tokens[first]?.start ?? 0 };
  return {
    query: text.spliced({ ...opening, text: text.slice(opening).replace(/./gsu, " ") }),
    start: opening.end,
    runs,
  };
}
