import type { Node } from "libpg-query";
import { wordsOf } from "../../schema/words.js";
import { castType, operatorOf } from "../../sql/expressions.js";
import { as } from "../../sql/tree.js";
import type { Block } from "../block.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { isInCents } from "../units.js";

/** A column of the result that holds cents, and is named or formatted as whole units. */
export function centsShownAsUnits({ top, outputs }: Query): Doubt[] {
  return outputs.flatMap(({ name = "", val }) => {
    if (!top || !val || top.own("A_Expr", val).some((each) => operatorOf(each) === "/")) return [];
    const words = wordsOf(name).join(" ");
    const isNamedSo = /\b(dollars|euros|pounds|usd|eur|gbp)\b/.test(words) && !/cent|pen[cn]|minor/.test(words);
    const hasSign = top.own("A_Const", val).some(({ sval }) => /(?![¢￠])\p{Sc}/u.test(sval?.sval ?? ""));
    if (!(isNamedSo || hasSign || castType(val) === "money") || !showsCents(top, val)) return [];
    return doubt(LIKELY, `${name || "The result"} holds cents, but shows them as whole units. Divide by 100.0.`);
  });
}

function showsCents(block: Block, node: Node | undefined): boolean {
  const joined = as(node, "A_Expr");
  return joined && operatorOf(joined) === "||"
    ? showsCents(block, joined.lexpr) || showsCents(block, joined.rexpr)
    : isInCents(block, node);
}
