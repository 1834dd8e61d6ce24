import type { A_Expr, ColumnRef, Node, RangeVar, SelectStmt, SubLink } from "libpg-query";
import { as, nameParts, nodesOf } from "./tree.js";
import { mergeClauses, shapeOf, type Write } from "./writes.js";

/** A table's columns, or undefined if it is not known. */
export type ColumnsOf = (table: RangeVar) => { name: string; notNull: boolean }[] | undefined;

/** An item of a FROM clause. */
interface Source {
  alias: string | undefined;
  columns: string[] | undefined;
}

const OPPOSITES: Record<string, string> = { "=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">" };
const MATCHES_ALL: Record<string, RegExp> = { "~~": /^%+$/, "~": /^\^?(\.\*\$?)?$/ };

/** False if the WHERE, or a MERGE's ON, ignores the table that is written to, or can be seen to hold for all its rows. */
export function picksRows(write: Write, columnsOf: ColumnsOf): boolean {
  const { whereClause, joinCondition } = write.node;
  const scope = new Scope(write, columnsOf, []);
  if (!joinCondition) return !!whereClause && scope.picks(whereClause, true);
  return mergeClauses(write).every(
    ({ commandType, matchKind, condition }) =>
      (commandType !== "CMD_UPDATE" && commandType !== "CMD_DELETE") ||
      scope.picks(joinCondition, matchKind === "MERGE_WHEN_MATCHED") ||
      (!!condition && scope.picks(condition, true)),
  );
}

/** The names in force at one place in a write's WHERE. */
class Scope {
  constructor(
    private readonly write: Write,
    private readonly columnsOf: ColumnsOf,
    /** Those of the subqueries that enclose this place. */
    private readonly inner: Source[],
  ) {}

  /** Whether asking that `condition` be `wanted` leaves out some of the target's rows. */
  picks(condition: Node, wanted: boolean): boolean {
    const node = bare(condition);
    const { boolop, args = [] } = as(node, "BoolExpr") ?? {};
    if (boolop === "NOT_EXPR") return args.every((arg) => this.picks(arg, !wanted));
    if (boolop && (boolop === "AND_EXPR") === wanted) return args.some((arg) => this.picks(arg, wanted));
    if (boolop) {
      const live = branches(node, boolop).filter((arg) => this.#constant(arg) !== !wanted);
      const claims = live.map((arg) => this.#claim(arg));
      const covers = claims.some(([claim, holds]) => claims.some(([other, too]) => claim === other && holds !== too));
      return live.length > 0 && !covers && live.every((arg) => this.picks(arg, wanted));
    }
    const tested = testOf(node);
    if (tested) return this.picks(tested.condition, wanted === tested.holds);
    const link = as(node, "SubLink");
    if (link && wanted && this.#matchesAll(link)) return false;
    return this.#constant(node) !== wanted && this.#mentionsTarget(node);
  }

  /** The value that a condition has on every row, NULLs aside, if that is plain to see. */
  #constant(condition: Node | undefined): boolean | undefined {
    const node = bare(condition);
    const literal = as(node, "A_Const")?.boolval;
    if (literal) return literal.boolval ?? false;
    const [first] = as(node, "CoalesceExpr")?.args ?? [];
    if (first) return this.#constant(first);
    const choice = as(node, "CaseExpr");
    if (choice) {
      const results = [...(choice.args ?? []).map((arm) => as(arm, "CaseWhen")?.result), choice.defresult];
      const values = new Set(results.map((result) => this.#constant(result)));
      return values.size === 1 ? [...values][0] : undefined;
    }
    const test = as(node, "NullTest");
    if (test && this.#neverNull(test.arg)) return test.nulltesttype === "IS_NOT_NULL";
    const comparison = as(node, "A_Expr");
    return comparison && this.#compared(comparison);
  }

  #compared({ kind, name, lexpr, rexpr }: A_Expr): boolean | undefined {
    const operator = nameParts(name).at(-1) ?? "";
    const [left, right] = [lexpr, rexpr].map((side) => as(bare(side), "A_Const"));
    const everything = MATCHES_ALL[operator.replace(/^!|\*$/g, "")];
    if (everything && right?.sval && everything.test(right.sval.sval ?? "")) return !operator.startsWith("!");
    if (kind === "AEXPR_OP" && operator === "=" && left?.ival && right?.ival) return left.ival.ival === right.ival.ival;
    const others = as(rexpr, "List")?.items ?? as(rexpr, "A_ArrayExpr")?.elements ?? [rexpr];
    const same = others.map(
      (other) => this.#shape(other) === this.#shape(lexpr) && rounding(other) === rounding(lexpr),
    );
    if (!(kind === "AEXPR_IN" || kind === "AEXPR_OP_ANY" ? same.includes(true) : !same.includes(false)))
      return undefined;
    if (kind === "AEXPR_DISTINCT" || /^(<>|<|>|NOT BETWEEN.*)$/.test(operator)) return false;
    return /^(=|<=|>=|~~\*?|BETWEEN.*)$/.test(operator) ? true : undefined;
  }

  /** `EXISTS (…)` that no row can fail, and `id IN (SELECT id FROM …)` where that is the target's own `id`. */
  #matchesAll({ subLinkType, testexpr, subselect }: SubLink): boolean {
    const select = as(subselect, "SelectStmt") ?? {};
    const inside = this.#enter(select);
    if (subLinkType === "EXISTS_SUBLINK" && !select.larg) {
      const filters = [select.whereClause, select.havingClause].flatMap((filter) => filter ?? []);
      return !filters.some((filter) => inside.picks(filter, true)) && !inside.#mentionsTarget(select.fromClause);
    }
    const output = as(select.targetList?.[0], "ResTarget")?.val;
    const column = this.#targetColumn(testexpr);
    if (subLinkType !== "ANY_SUBLINK" || !column) return false;
    if (inside.#targetColumn(output) === column) return !select.whereClause || !inside.picks(select.whereClause, true);
    const [only, ...more] = select.fromClause ?? [];
    const [range, { target }] = [as(only, "RangeVar"), this.write];
    const isTarget = range?.relname === target.relname && range?.schemaname === target.schemaname && more.length === 0;
    const narrowed = select.havingClause ?? select.limitCount ?? select.limitOffset ?? select.distinctClause?.[0];
    const filtered = select.whereClause && inside.#constant(select.whereClause) !== true;
    const isSame = nameParts(as(output, "ColumnRef")?.fields).at(-1) === column;
    return isTarget && isSame && !filtered && Object.keys(narrowed ?? {}).length === 0;
  }

  /** A condition as a claim and whether it is affirmed, so that `a < 1` and `a >= 1` are seen to be opposites. */
  #claim(condition: Node): [claim: string, holds: boolean] {
    const node = bare(condition);
    const tested = testOf(node);
    if (tested) {
      const [claim, holds] = this.#claim(tested.condition);
      return [claim, holds === tested.holds];
    }
    const test = as(node, "NullTest");
    if (test) return [`${this.#shape(test.arg)} null`, test.nulltesttype === "IS_NULL"];
    const { kind, name, lexpr, rexpr } = as(node, "A_Expr") ?? {};
    const operator = nameParts(name).at(-1) ?? "";
    const opposite = OPPOSITES[operator];
    if (!opposite) return [this.#shape(node), true];
    const claim = [kind, this.#shape(lexpr), [operator, opposite].sort(), this.#shape(rexpr)].join(" ");
    return [claim, operator < opposite];
  }

  #shape(node: Node | undefined): string {
    return this.#targetColumn(node) ?? shapeOf(bare(node) ?? null);
  }

  #neverNull(node: Node | undefined): boolean {
    const name = this.#targetColumn(node);
    const columns = this.columnsOf(this.write.target) ?? [];
    return name === "ctid" || columns.some((column) => column.name === name && column.notNull);
  }

  #mentionsTarget(part: unknown): boolean {
    const isSelect = (field: string): boolean => field === "SelectStmt";
    if (nodesOf(part, "ColumnRef", isSelect).some((reference) => this.#isTargets(reference))) return true;
    return nodesOf(part, "SelectStmt", isSelect)
      .flatMap(operands)
      .some((select) => this.#enter(select).#mentionsTarget(select));
  }

  #targetColumn(node: Node | undefined): string | undefined {
    const reference = as(bare(node), "ColumnRef");
    return reference && this.#isTargets(reference) ? nameParts(reference.fields).at(-1) : undefined;
  }

  #isTargets({ fields }: ColumnRef): boolean {
    const [name = "", alias] = nameParts(fields).reverse();
    const { target, node } = this.write;
    if (alias) return alias === aliasOf(target) && !this.inner.some((source) => source.alias === alias);
    const mayHold = (source: Source): boolean => name === "ctid" || (source.columns?.includes(name) ?? true);
    if (name === "*" || this.inner.some(mayHold)) return false;
    if (this.columnsOf(target)?.some((column) => column.name === name)) return true;
    // A name that nothing is known to hold is left for the server to judge.
    const beside = this.#sources(node.fromClause ?? node.usingClause ?? (node.sourceRelation && [node.sourceRelation]));
    return !beside.some(({ columns }) => columns?.includes(name) ?? (name !== "ctid" && !!this.columnsOf(target)));
  }

  #enter(select: SelectStmt): Scope {
    return new Scope(this.write, this.columnsOf, [...this.inner, ...this.#sources(select.fromClause)]);
  }

  #sources(items: (Node | undefined)[] = []): Source[] {
    return items.flatMap((item) => {
      const join = as(item, "JoinExpr");
      if (join) return this.#sources([join.larg, join.rarg]);
      const range = as(item, "RangeVar");
      const columns = range && !range.alias?.colnames ? this.columnsOf(range) : undefined;
      return { alias: aliasOf(Object.values<object>(item ?? {})[0] ?? {}), columns: columns?.map(({ name }) => name) };
    });
  }
}

function aliasOf({ alias, relname }: RangeVar): string | undefined {
  return alias?.aliasname ?? relname;
}

/** Without its casts. */
function bare<T extends Node | undefined>(node: T): Node | T {
  const inner = as(node, "TypeCast")?.arg;
  return inner ? bare(inner) : node;
}

/** A cast that may lose part of a value: `at = at::date` picks the rows at midnight. */
function rounding(node: Node | undefined): string {
  const { names, typmods } = as(node, "TypeCast")?.typeName ?? {};
  const type = nameParts(names).at(-1) ?? "";
  return typmods || /^(date|int\d|float4)$/.test(type) ? shapeOf([type, typmods]) : "";
}

function branches(node: Node, boolop: string): Node[] {
  const joined = as(node, "BoolExpr");
  return joined?.boolop === boolop ? (joined.args ?? []).flatMap((arg) => branches(arg, boolop)) : [node];
}

function operands(select: SelectStmt): SelectStmt[] {
  return select.larg && select.rarg ? [select.larg, select.rarg].flatMap(operands) : [select];
}

/** `NOT x`, `x IS TRUE`, `x = false` and their like, as a test of whether `x` holds. */
function testOf(node: Node): { condition: Node; holds: boolean } | undefined {
  const { boolop, args: [negated] = [] } = as(node, "BoolExpr") ?? {};
  if (boolop === "NOT_EXPR" && negated) return { condition: negated, holds: false };
  const { arg, booltesttype = "" } = as(node, "BooleanTest") ?? {};
  if (arg && !booltesttype.endsWith("UNKNOWN"))
    return { condition: arg, holds: /IS_TRUE|NOT_FALSE/.test(booltesttype) };
  const { kind, name, lexpr, rexpr } = as(node, "A_Expr") ?? {};
  const literal = as(rexpr, "A_Const")?.boolval;
  if (kind !== "AEXPR_OP" || String(nameParts(name)) !== "=" || !lexpr || !literal) return undefined;
  return { condition: lexpr, holds: literal.boolval ?? false };
}
