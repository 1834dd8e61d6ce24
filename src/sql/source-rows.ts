import type { CommonTableExpr, MergeStmt, Node, SelectStmt, SubLink } from "libpg-query";
import type { Statement } from "./parse.js";
import { quoteName } from "./quote.js";
import { insertion, type Span, type Splice, SqlText } from "./text.js";
import { as, nameParts, nodesOf } from "./tree.js";
import { type Write, writeAt } from "./writes.js";

// Turns a write that reads some table, its source, into a read that tells which of the source's rows it meets.

/** The source must have this column, with each row's number as text. */
export const ROW_NUMBER = "pgtalk row";

/** The parts of such a read. */
export interface SourceRows {
  /** The statement's WITH queries that only read. */
  withClause: string;
  /** `FROM … WHERE …`: one row for each pair of a source's row and a target's row that the write meets. */
  pairs: string;
  /** The numbers of a pair's source rows, parted by commas. Undefined if they cannot be followed. */
  numbers: string | undefined;
  /** What an UPDATE sets, as far as that depends on the rows. */
  assignments: { column: string; value: string }[];
}

const MATCHED = '"pgtalk matched"';

export function sourceRows(statement: Statement, ctes: CommonTableExpr[], write: Write, source: string): SourceRows {
  const reader = new Reader(new SqlText(statement.body), ctes, source);
  const parts = reader.read(write);
  return { ...parts, withClause: reader.withClause() };
}

class Reader {
  readonly #splices: Splice[] = [];
  readonly #carried = new Map<SelectStmt, string | undefined>();

  constructor(
    private readonly text: SqlText,
    private readonly ctes: CommonTableExpr[],
    private readonly source: string,
  ) {}

  read(write: Write): Omit<SourceRows, "withClause"> {
    if (write.operation === "insert") return this.#insert(write);
    const { target, node } = write;
    const merge = node as MergeStmt;
    const alias = target.alias ? ` ${quoteName(target.alias.aliasname ?? "")}` : "";
    const name = this.text.span(target.location, target.schemaname ? 3 : 1);
    const joiner = node.targetList ? "from" : "using";
    const filter = merge.joinCondition ? "on" : "where";
    const ends = merge.joinCondition ? "when" : "returning";

    const head = this.#upTo(name.start, joiner, "where", "returning");
    const beside = this.#clause(head.end, joiner, filter, "returning");
    const condition = this.#clause((beside ?? head).end, filter, ends);
    const items = node.fromClause ?? node.usingClause ?? [merge.sourceRelation];
    const joined = this.#numbersIn(items);
    const nested = joined ? undefined : this.#subquery(write);
    const from = [`${target.inh ? "" : "ONLY "}${this.text.slice(name)}${alias}`, beside && this.#cut(beside), nested];
    return {
      pairs: `FROM ${from.filter(Boolean).join(", ")} WHERE ${condition ? this.#cut(condition) : "true"}`,
      numbers: joined ?? (nested && `${MATCHED}."pgtalk numbers"`),
      assignments: beside ? this.#assignments(write) : [],
    };
  }

  withClause(): string {
    const reads = this.ctes.filter((cte) => !writeAt(cte.ctequery));
    if (reads.length === 0) return "";
    const spans = reads.map((cte) => this.text.until(cte.location ?? 0, (word, last) => last === ")" && word !== "as"));
    const isRecursive = /^recursive$/i.test(this.text.tokens[1]?.text ?? "");
    return `WITH ${isRecursive ? "RECURSIVE " : ""}${spans.map((span) => this.#cut(span)).join(", ")}`;
  }

  #insert({ node }: Write): Omit<SourceRows, "withClause"> {
    const select = as(node.selectStmt, "SelectStmt");
    const column = this.#carry(select);
    const query = this.#upTo(this.#firstOutput(select), "returning");
    const end = Math.min(query.end, node.onConflictClause?.location ?? Infinity);
    return { pairs: `FROM (SELECT ${this.#cut({ ...query, end })}\n) s`, numbers: column, assignments: [] };
  }

  /** The expression that gives the source's row numbers, if one of these FROM items is the source or is made of it. */
  #numbersIn(items: (Node | undefined)[] = []): string | undefined {
    for (const item of items) {
      const [range, subquery, join] = [as(item, "RangeVar"), as(item, "RangeSubselect"), as(item, "JoinExpr")];
      const name = range?.schemaname ? undefined : range?.relname;
      const query = subquery?.subquery ?? this.ctes.find((cte) => cte.ctename === name)?.ctequery;
      const column = name === this.source ? quoteName(ROW_NUMBER) : this.#carry(as(query, "SelectStmt"));
      const alias = (range ?? subquery)?.alias?.aliasname ?? name;
      const found = join
        ? this.#numbersIn([join.larg, join.rarg])
        : column && (alias ? `${quoteName(alias)}.${column}` : column);
      if (found) return found;
    }
    return undefined;
  }

  /** Has a query give the row numbers too, in a last column, and gives that column's name. */
  #carry(select: SelectStmt | undefined): string | undefined {
    if (!select?.targetList) return undefined;
    if (this.#carried.has(select)) return this.#carried.get(select);
    this.#carried.set(select, undefined);
    const numbers = this.#numbersOf(select);
    if (!numbers) return undefined;
    const column = quoteName(`${ROW_NUMBER} ${this.#splices.length + 1}`);
    this.#splices.push(insertion(this.text.clauses(this.#firstOutput(select)).select.end, `, ${numbers} AS ${column}`));
    this.#carried.set(select, column);
    return column;
  }

  #numbersOf(select: SelectStmt): string | undefined {
    // In `TABLE name` there is no list of outputs to add to.
    const numbers = this.#firstOutput(select) < 0 ? undefined : this.#numbersIn(select.fromClause);
    return numbers && select.groupClause ? `string_agg(${numbers}, ',')` : numbers;
  }

  /** A subquery on the source, in the WHERE or the SET, as a FROM item. The test that it served is made a join to it. */
  #subquery({ node }: Write): string | undefined {
    const outermost = (part: unknown): SubLink[] => nodesOf(part, "SubLink", (field) => field === "SubLink");
    const tests = outermost(node.whereClause);
    for (const link of [...tests, ...outermost(node.targetList)]) {
      const select = as(link.subselect, "SelectStmt");
      const numbers = select?.fromClause && this.#numbersOf(select);
      if (!numbers) continue;
      const opening = this.text.tokens.find((token) => token.start >= (link.location ?? 0) && token.text === "(");
      const whole = { start: link.location ?? 0, end: this.text.call(opening?.start ?? 0).end };
      const outputs = select.targetList ? this.#firstOutput(select) : this.#upTo(opening?.end ?? 0, "from").end;
      const rest = this.#cut({ start: outputs, end: whole.end });
      const width = as(link.testexpr, "RowExpr")?.args?.length ?? (link.testexpr ? 1 : 0);
      const columns = Array.from({ length: width }, (_, index) => `"pgtalk ${index}"`);
      if (tests.includes(link)) {
        const isIn = link.subLinkType === "ANY_SUBLINK" && nameParts(link.operName).every((name) => name === "=");
        if (!isIn && link.subLinkType !== "EXISTS_SUBLINK") return undefined;
        const negation = this.text.tokens.findLast((token) => token.end <= whole.start);
        const start = !isIn && negation?.text.toLowerCase() === "not" ? negation.start : whole.start;
        this.#splices.push({ ...whole, start, text: isIn ? `IN ((${columns.join(", ")}))` : "true" });
      }
      const names = ['"pgtalk numbers"', ...columns].join(", ");
      const distinct = select.distinctClause ? "DISTINCT " : "";
      return `LATERAL (SELECT ${distinct}${numbers}${select.targetList ? "," : ""} ${rest} ${MATCHED} (${names})`;
    }
    return undefined;
  }

  #assignments({ node }: Write): SourceRows["assignments"] {
    return (node.targetList ?? []).flatMap((each) => {
      const { name = "", val, location = 0 } = as(each, "ResTarget") ?? {};
      const several = as(val, "MultiAssignRef");
      if (nodesOf(val, "ColumnRef").length === 0 || (several && several.colno !== 1)) return [];
      const equals = this.text.tokens.find((token) => token.start > location && token.text === "=");
      const value = this.text.slice(this.#upTo(equals?.end ?? 0, ",", "from"));
      return { column: name, value: as(several?.source, "SubLink") ? `(SELECT to_jsonb(s) FROM ${value} s)` : value };
    });
  }

  #firstOutput(select: SelectStmt | undefined): number {
    return as(select?.targetList?.[0], "ResTarget")?.location ?? 0;
  }

  #upTo(start: number, ...words: string[]): Span {
    let cases = 0;
    return this.text.until(start, (word, previous) => {
      cases += Number(previous === "case") - Number(previous === "end");
      return cases === 0 && words.includes(word) && !/^(distinct|as)$/.test(previous);
    });
  }

  /** What follows `keyword`, if that is the next token. */
  #clause(from: number, keyword: string, ...ends: string[]): Span | undefined {
    const [token, next] = this.text.tokens.filter(({ start }) => start >= from);
    return token?.text.toLowerCase() === keyword ? this.#upTo(next?.start ?? 0, ...ends) : undefined;
  }

  #cut(span: Span): string {
    const inside = this.#splices.filter(({ start, end }) => start >= span.start && end <= span.end);
    const size = Buffer.byteLength(this.text.sql);
    return this.text.spliced({ start: 0, end: span.start, text: "" }, ...inside, {
      start: span.end,
      end: size,
      text: "",
    });
  }
}
