import { withoutLiterals } from "./literals.js";

/** A line of a plan in text that holds an expression. A string in it may run on over further lines. */
const EXPRESSION =
  /^( *(?:[\w -]*(?:Cond|Condition|Filter|Key|Function Call)|Output|Order By|Sampling|Window|Remote SQL): )((?:'[^']*'|"[^"]*"|.)*)/gm;
/** YAML quotes as JSON does. The first group is set for the value of a field that holds a name, the second for a key. */
const STRING = /(?<=((?:Name|Alias|Schema)"?: )?)"(?:[^"\\]|\\.)*"(?=(:)?)/g;
const ELEMENT = /<([\w-]+)>([^<]*)<\/\1>/g;

/** What EXPLAIN printed, in any of its formats, with `?` for each literal. */
export function planWithoutLiterals(plan: string): string {
  if (plan.startsWith("<explain")) {
    return plan.replace(ELEMENT, (element, tag: string, text: string) => {
      const isFigure = tag !== "Item" && /^(-?[\d.]+|true|false|\s*)$/.test(text);
      return isFigure || /(Name|Alias|Schema)$/.test(tag) ? element : `<${tag}>${withoutLiterals(text)}</${tag}>`;
    });
  }
  if (/^(\[|- )/.test(plan)) {
    return plan.replace(STRING, (text, isName?: string, isKey?: string) =>
      isName || isKey ? text : JSON.stringify(withoutLiterals(JSON.parse(text))),
    );
  }
  return plan.replace(EXPRESSION, (_, label, expression) => label + withoutLiterals(expression));
}
