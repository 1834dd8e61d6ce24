import type { ColumnRef, JoinExpr, Node, RangeVar, SelectStmt } from "libpg-query";
import { type Column, columnOf, type Snapshot, type Table } from "../schema/snapshot.js";
import { as, type NodeOf, type NodeType, nameParts, nodesOf } from "../sql/tree.js";

/** An item of a FROM clause. A subquery, a CTE or a function has no `table`. */
export interface Source {
  alias: string;
  table: Table | undefined;
  range: RangeVar | undefined;
  /** The join that brings it in. */
  join: JoinExpr | undefined;
}

/** A table's column, as one source offers it. */
export interface Bound {
  source: Source;
  table: Table;
  column: Column;
}

/** One SELECT of a statement, with its names bound to the snapshot as far as that is plain. */
export class Block {
  readonly sources: Source[] = [];

  constructor(
    readonly select: SelectStmt,
    readonly outer: Block | undefined,
  ) {}

  /** The nodes of a type in this block, or in a part of it, without those of its subqueries. */
  own<Type extends NodeType>(type: Type, part: unknown = this.select): NodeOf<Type>[] {
    return nodesOf(part, type, (field) => field === "SelectStmt" || field === "withClause");
  }

  /** The sources that have a column of this name. */
  holders(name: string): Bound[] {
    return this.sources.flatMap((source) => {
      const column = source.table && columnOf(source.table, name);
      return source.table && column ? [{ source, table: source.table, column }] : [];
    });
  }

  resolve(reference: ColumnRef | undefined): Bound | undefined {
    if (!reference) return undefined;
    const [name = "", alias] = nameParts(reference.fields).reverse();
    const found = this.holders(name).find(({ source }) => source.alias === (alias ?? source.alias));
    const shadowed = this.sources.some((source) => (alias ? source.alias === alias : !source.table));
    return found ?? (shadowed ? undefined : this.outer?.resolve(reference));
  }

  /** The column that an expression is, if it is nothing more. */
  column(expression: Node | undefined): Bound | undefined {
    return this.resolve(as(expression, "ColumnRef"));
  }

  /** Where its first output starts, which is how `SqlText.clauses` finds it. */
  get start(): number {
    return as(this.select.targetList?.[0], "ResTarget")?.location ?? 0;
  }
}

/** Every SELECT in a statement, the outermost first. */
export function blocksOf(tree: Node, snapshot: Snapshot): Block[] {
  const ctes = new Set(nodesOf(tree, "CommonTableExpr").map((cte) => cte.ctename));
  const blocks: Block[] = [];
  const inside = (root: unknown): SelectStmt[] => nodesOf(root, "SelectStmt", (field) => field === "SelectStmt");
  const pending = inside(tree).map((select): [SelectStmt, Block | undefined] => [select, undefined]);

  for (const [select, outer] of pending) {
    if (select.larg && select.rarg) {
      for (const part of [select.larg, select.rarg, ...inside(select.withClause)]) pending.push([part, outer]);
      continue;
    }
    const block = new Block(select, outer);
    const items = (select.fromClause ?? []).map((item): [Node | undefined, JoinExpr?] => [item]).reverse();
    for (let next = items.pop(); next; next = items.pop()) {
      const [item, join] = next;
      const nested = as(item, "JoinExpr");
      if (nested) {
        items.push([nested.rarg, nested], [nested.larg, join]);
        continue;
      }
      const range = as(item, "RangeVar");
      const { alias } = Object.values(item ?? {})[0] as Pick<RangeVar, "alias">;
      const isTable = range && !alias?.colnames && (range.schemaname || !ctes.has(range.relname));
      const table = isTable ? snapshot.find(range.schemaname, range.relname ?? "") : undefined;
      block.sources.push({ alias: alias?.aliasname ?? range?.relname ?? "", table, range, join });
    }
    blocks.push(block);
    for (const inner of inside(select)) pending.push([inner, block]);
  }
  return blocks;
}

/** The block that a subquery is. */
export function blockFor(blocks: Block[], subquery: Node | undefined): Block | undefined {
  return blocks.find(({ select }) => select === as(subquery, "SelectStmt"));
}

/** The conditions that an AND joins. */
export function conjuncts(condition: Node | undefined): Node[] {
  const all = as(condition, "BoolExpr");
  if (all?.boolop === "AND_EXPR") return (all.args ?? []).flatMap(conjuncts);
  return condition ? [condition] : [];
}

/** The two sides of `a = b`. */
export function equality(condition: Node | undefined): [Node, Node] | undefined {
  const { kind, name, lexpr, rexpr } = as(condition, "A_Expr") ?? {};
  return kind === "AEXPR_OP" && String(nameParts(name)) === "=" && lexpr && rexpr ? [lexpr, rexpr] : undefined;
}
