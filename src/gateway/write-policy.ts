import type { Statement } from "../sql/parse.js";
import { walk } from "../sql/tree.js";

export function isWrite({ tree }: Statement): boolean {
  return [...walk(tree)].some(([field]) => /^(Insert|Update|Delete|Merge)Stmt$/.test(field));
}
