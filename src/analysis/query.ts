import type { A_Const, ColumnRef, FuncCall, ResTarget } from "libpg-query";
import type { Column, Snapshot, Table } from "../schema/snapshot.js";
import { nameOf } from "../sql/expressions.js";
import type { Statement } from "../sql/parse.js";
import { quoteName } from "../sql/quote.js";
import { insertion, isWithin, type Span, type Splice, SqlText } from "../sql/text.js";
import { as, nameParts, nodesOf } from "../sql/tree.js";
import { bind } from "./binder.js";
import { type Attribute, type Block, type BoundColumn, type FromItem, originOf } from "./block.js";

export interface Use extends BoundColumn {
  block: Block;
  reference: ColumnRef;
}

/** A condition, in brackets if it has an OR that an AND beside it would split. */
export function asConjunct(condition: string): string {
  const text = new SqlText(condition);
  return text.until(0, (word) => word === "or").end < (text.tokens.at(-1)?.end ?? 0) ? `(${condition})` : condition;
}

const AGGREGATES = ["count", "sum", "avg", "min", "max"];

/** A statement with its names bound, and the ways to look into it and to rewrite it. */
export class Query {
  readonly text: SqlText;
  readonly root: Block | undefined;
  readonly blocks: Block[];
  /** The outermost SELECT, unless that is a UNION or the like, or has no FROM. */
  readonly top: Block | undefined;
  readonly tables: Table[];
  readonly uses: Use[];

  constructor(
    readonly statement: Statement,
    readonly snapshot: Snapshot,
  ) {
    this.text = new SqlText(statement.text);
    ({ root: this.root, blocks: this.blocks } = bind(statement.tree, snapshot));
    this.top = this.blocks.find(({ select }) => select === as(statement.tree, "SelectStmt") && select.fromClause);
    this.tables = [...new Set(this.blocks.flatMap((block) => block.sources.flatMap(({ table }) => table ?? [])))];
    this.uses = this.blocks.flatMap((block) =>
      block.own("ColumnRef").flatMap((reference) => {
        const bound = block.resolve(reference);
        return bound ? [{ ...bound, block, reference }] : [];
      }),
    );
  }

  /** What it shows or names, each followed to its origin. */
  get origins(): Attribute[] {
    const named = this.blocks.flatMap((block) => block.own("ColumnRef").map((reference) => block.lookUp(reference)));
    return [...(this.root?.outputs ?? []), ...named].flatMap((attribute) => originOf(attribute) ?? []);
  }

  /** Keywords and operators, in lower case and spaced, with every name and literal left in. */
  get outline(): string {
    return this.text.tokens.map(({ text }) => (text.includes("'") ? "''" : text.toLowerCase())).join(" ");
  }

  get constants(): { node: A_Const; value: string; isText: boolean }[] {
    return nodesOf(this.statement.tree, "A_Const").flatMap((node) => {
      const value = node.sval ? (node.sval.sval ?? "") : node.ival ? String(node.ival.ival ?? 0) : node.fval?.fval;
      return value === undefined ? [] : [{ node, value, isText: !!node.sval }];
    });
  }

  calls(...names: string[]): FuncCall[] {
    return nodesOf(this.statement.tree, "FuncCall").filter((call) => names.includes(nameOf(call)));
  }

  /** The columns that it shows or tests, those under a `*` among them. */
  get columns(): Column[] {
    const starred = this.outputs.some(({ val }) => nameParts(as(val, "ColumnRef")?.fields).includes("*"));
    return [...this.uses.map((use) => use.column), ...(starred ? this.tables.flatMap((table) => table.columns) : [])];
  }

  get outputs(): ResTarget[] {
    return (this.top?.select.targetList ?? []).flatMap((target) => as(target, "ResTarget") ?? []);
  }

  /** The outputs that are nothing but a column. */
  get shown(): BoundColumn[] {
    return this.outputs.flatMap(({ val }) => this.top?.column(val) ?? []);
  }

  /** The aggregates that the outermost SELECT shows. */
  get aggregates(): FuncCall[] {
    const calls = this.top?.own("FuncCall", this.top.select.targetList ?? []) ?? [];
    return calls.filter((call) => AGGREGATES.includes(nameOf(call)) && !call.over);
  }

  /** Whether a column is merely shown, or grouped by. */
  isListed({ reference }: Use): boolean {
    const listed = [...this.outputs.map(({ val }) => val), ...(this.top?.select.groupClause ?? [])];
    return listed.some((node) => as(node, "ColumnRef") === reference);
  }

  /** Whether a FROM item's columns are used nowhere but in FROM. */
  isOnlyJoined(block: Block, source: FromItem): boolean {
    const inFrom = block.own("ColumnRef", block.select.fromClause);
    return this.uses.every((use) => use.source !== source || inFrom.includes(use.reference));
  }

  clauses(block = this.top): ReturnType<SqlText["clauses"]> {
    return this.text.clauses(block?.start ?? 0);
  }

  /** A column as this query must write it. If its table is not there, repair joins it. */
  nameFor(table: Table, column: Column, block = this.top): string {
    const source: FromItem | undefined = block?.sources.find((each) => each.table === table);
    const bare = source && block?.sources.length === 1;
    return `${bare ? "" : `${quoteName(source?.alias ?? table.name)}.`}${quoteName(column.name)}`;
  }

  conditions(block = this.top): Span[] {
    const { where } = this.clauses(block);
    return block && where ? this.text.conditions(where) : [];
  }

  /** Gives a block these conditions in place of its own. */
  where(conditions: string[], block = this.top): Splice {
    const { select, from = select, where = from } = this.clauses(block);
    const parts = conditions.length > 1 ? conditions.map(asConjunct) : conditions;
    return { start: from.end, end: where.end, text: parts.length > 0 ? ` WHERE ${parts.join(" AND ")}` : "" };
  }

  withCondition(condition: string, block = this.top): Splice {
    return this.where([...this.conditions(block).map((span) => this.text.slice(span)), condition], block);
  }

  withOutput(expression: string): Splice {
    return insertion(this.clauses().select.end, `, ${expression}`);
  }

  replacement(text: string): Splice {
    return { start: 0, end: Buffer.byteLength(this.text.sql), text };
  }

  /** Leaves out the condition of a WHERE that holds the token at `offset`. */
  withoutConditionAt(offset = 0, block = this.top): Splice | undefined {
    const all = this.conditions(block);
    const others = all.filter((span) => !isWithin(span, offset));
    return others.length < all.length
      ? this.where(
          others.map((span) => this.text.slice(span)),
          block,
        )
      : undefined;
  }

  /** Removes a clause, with the space before it. */
  without(span: Span | undefined): Splice[] {
    const before = span && this.text.tokens.findLast((token) => token.end <= span.start);
    return span && before ? [{ start: before.end, end: span.end, text: "" }] : [];
  }
}
