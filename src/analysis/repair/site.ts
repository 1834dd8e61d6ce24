import type { ColumnRef } from "libpg-query";
import type { SqlExecutionError } from "../../errors.js";
import type { Snapshot } from "../../schema/snapshot.js";
import type { Statement } from "../../sql/parse.js";
import { type Span, SqlText } from "../../sql/text.js";
import { type NodeOf, type NodeType, nameParts } from "../../sql/tree.js";
import { bind } from "../binder.js";
import type { Block } from "../block.js";

/** The place in a statement that an error points at. */
export class Site {
  readonly text: SqlText;
  readonly blocks: Block[];
  readonly offset: number;

  constructor(
    statement: Statement,
    readonly error: SqlExecutionError,
    readonly snapshot: Snapshot,
    /** The question's words, to choose by where the schema leaves several readings. */
    readonly topic: string[] = [],
  ) {
    this.text = new SqlText(statement.text);
    this.blocks = bind(statement.tree, snapshot).blocks;
    this.offset = error.position ? this.text.offsetOf(error.position) : -1;
  }

  /** The node of this type that starts there, with its block. */
  find<Type extends NodeType>(type: Type): { block: Block; node: NodeOf<Type> } | undefined {
    for (const block of this.blocks) {
      const node = block.own(type).find((found) => (found as { location?: number }).location === this.offset);
      if (node) return { block, node };
    }
    return undefined;
  }
}

export function partsOf(reference: ColumnRef): { alias: string | undefined; name: string } {
  const [name = "", alias] = nameParts(reference.fields).reverse();
  return { alias, name };
}

export function spanOf(text: SqlText, reference: ColumnRef): Span {
  return text.span(reference.location, 2 * (reference.fields?.length ?? 1) - 1);
}
