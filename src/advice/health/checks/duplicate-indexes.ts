import { qualifiedName, quoteName } from "../../../sql/quote.js";
import { amount, size } from "../../quantities.js";
import type { Check } from "../examination.js";
import { dropIndex } from "../fixes.js";
import { type Index, keysOf, totalOf } from "../indexes.js";

export const duplicateIndexes: Check = async ({ redundant, server, thresholds }) =>
  [...(await redundant())]
    .sort(([a], [b]) => totalOf(b, "pages") - totalOf(a, "pages"))
    .map(([index, cover]) => {
      const bytes = totalOf(index, "pages") * server.pageBytes;
      const isTwin = index.traits.length === cover.traits.length;
      const relation = isTwin
        ? `the same as ${qualifiedName(cover)}`
        : `the start of ${qualifiedName(cover)} ${keyList(cover)}`;
      return {
        severity: isTwin && bytes >= thresholds.indexBytes ? "warning" : "info",
        object: qualifiedName(index),
        evidence: `This index on ${qualifiedName(index.table)} ${keyList(index)} is ${relation}. It takes about ${size(bytes)}, and has had ${amount(totalOf(index, "scans"), "scan")}.`,
        why: `Every write keeps both up to date, and the other can serve all its queries${isTwin ? "" : ", if a little more slowly for being larger"}.`,
        fix: dropIndex(index),
      };
    });

function keyList(index: Index): string {
  return `(${keysOf(index)
    .map((name) => (name === null ? "an expression" : quoteName(name)))
    .join(", ")})`;
}
