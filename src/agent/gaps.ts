import { distance } from "fastest-levenshtein";
import { isSqlError, SqlExecutionError } from "../errors.js";
import type { Table } from "../schema/snapshot.js";
import { type Outline, outlineWrites, rowsQuery } from "../sql/outline.js";
import { isOneOf, type Token } from "../sql/tokens.js";
import type { QueryContext } from "./context.js";

const FOREIGN_KEY_VIOLATION = "23503";

/** A write that the model meant, and that is not in its plan. */
export interface Gap {
  /** As much of it as arrived. */
  sql: string;
  /** Why it failed. It may quote a row, so it is for the user alone. */
  reason: string;
  /** The code of its error; `fragment` if it did not arrive whole. */
  code: string;
  sqlstate?: string | undefined;
}

/** A gap, with those of its writes that nothing has mended. One that has none from the start cannot be mended. */
interface OpenGap extends Gap {
  writes: Outline[];
  /** The writes that were planned after it. */
  later: Outline[];
}

/**
 * The gaps in a plan. A later write mends one only if it is of the same kind and on the same rows. Where that cannot be
 * told the gap stays, since the model can always start again, while half an edit cannot be told from a whole one.
 */
export class Gaps {
  constructor(
    private readonly context: QueryContext,
    readonly open: readonly OpenGap[] = [],
  ) {}

  with(gap: Gap): Gaps {
    const others = this.open.filter(({ sql }) => sql !== gap.sql);
    return new Gaps(this.context, [...others, { ...gap, writes: outlineWrites(gap.sql), later: [] }]);
  }

  /** The gaps that would be left if this statement were planned. */
  async after(sql: string): Promise<Gaps> {
    const planned = this.open.length > 0 ? outlineWrites(sql) : [];
    const open: OpenGap[] = [];
    for (const gap of this.open) {
      const next: OpenGap = { ...gap, writes: [], later: [...gap.later, ...planned] };
      for (const write of gap.writes) if (!(await this.#isMended(write, next))) next.writes.push(write);
      if (next.writes.length > 0 || gap.writes.length === 0) open.push(next);
    }
    return new Gaps(this.context, open);
  }

  async #isMended(failed: Outline, gap: OpenGap): Promise<boolean> {
    const later = gap.later.filter((write) => write.operation === failed.operation && this.#isSameTable(failed, write));
    const [latest] = later.slice(-1);
    if (!latest) return false;
    const alike = (part: (write: Outline) => unknown): boolean =>
      JSON.stringify(part(failed)) === JSON.stringify(part(latest));

    if (alike(({ tokens }) => spelling(tokens))) return true;
    if (failed.operation === "insert") {
      if (gap.code === "fragment") return continues(latest, failed);
      const table = this.#tableOf(latest);
      const rows = later.flatMap((write) => rowsOf(write, table));
      const isSent = (row: Row): boolean =>
        row.values.size === 0 ? failed.selection.length > 0 : rows.some((other) => isSameRow(row, other, table, gap));
      const meant = rowsOf(failed, table);
      return meant.length > 0 && meant.every(isSent) && alike(({ selection }) => comparisons(selection));
    }
    if (failed.selection.length > 0 && alike(({ selection }) => spelling(selection))) return true;
    if (gap.code === "fragment") return false;
    if (gap.code === "syntax_error" && failed.selection.length === 0) {
      // The slip may be in the word WHERE, or a quote that swallows it.
      const letters = ({ tokens }: Outline): string =>
        spelling(tokens)
          .replace(/[^\p{L}\d]/gu, "")
          .toLowerCase();
      return alike(letters) || (constants(failed.tokens).length > 0 && alike(({ tokens }) => constants(tokens)));
    }
    // It named no rows, so the same change to the rows that are meant takes its place.
    if (failed.selection.length === 0 || gap.code === "unscoped_write") {
      return alike(({ assignments }) => spelling(assignments));
    }
    const covered = failed.operation === "merge" ? undefined : await this.#covers(later, failed);
    // The condition itself is wrong, as with a misspelt column. It is the same one if it makes the same comparisons.
    return covered ?? (constants(failed.selection).length > 0 && alike(({ selection }) => comparisons(selection)));
  }

  /** Whether the later writes meet every row that the failed one would have. Undefined if the server cannot say. */
  async #covers(later: Outline[], failed: Outline): Promise<boolean | undefined> {
    const missed = [failed, ...later].map(rowsQuery).join(" EXCEPT ");
    try {
      const { cells } = await this.context.gateway.read(
        `SELECT (EXISTS (${rowsQuery(failed)}) AND NOT EXISTS (${missed}))::int AS covered`,
      );
      return cells[0]?.[0] === "1";
    } catch (error) {
      if (!isSqlError(error)) throw error;
      return error instanceof SqlExecutionError && /^(42|22)/.test(error.sqlstate ?? "") ? undefined : false;
    }
  }

  #tableOf({ name }: Outline): Table | undefined {
    return this.context.snapshot?.find(name.at(-2), name.at(-1) ?? "");
  }

  /** A table that does not exist is taken for the one whose name is a letter or two away. */
  #isSameTable(failed: Outline, later: Outline): boolean {
    const table = this.#tableOf(failed);
    if (table) return table === this.#tableOf(later);
    const [one = "", other = ""] = [failed, later].map(({ name }) => name.at(-1)?.toLowerCase());
    return distance(one, other) <= (this.context.snapshot ? Math.min(2, one.length / 3) : 0);
  }
}

/** A row to insert: the constants that it gives each column, and the columns that get a bare literal. */
interface Row {
  values: Map<string, string>;
  literals: string[];
}

function rowsOf({ columns, rows }: Outline, table: Table | undefined): Row[] {
  const names = columns.length > 0 ? columns : (table?.columns.map(({ name }) => name) ?? []);
  return rows.map((row) => {
    const given = row.map((tokens, at) => [names[at] ?? `#${at}`, constants(tokens).join("\0")] as const);
    const literals = names.filter((_, at) => row[at]?.length === 1 && row[at][0]?.kind === "constant");
    return { values: new Map(given.filter(([, value]) => value !== "")), literals };
  });
}

/** By a key that both give. Else the later row must keep every value, but for one that the server objected to. */
function isSameRow(failed: Row, later: Row, table: Table | undefined, { reason, sqlstate }: Gap): boolean {
  // An expression such as max(id) + 1 gives each row another key.
  const isGiven = (column: string): boolean => failed.literals.includes(column) && later.literals.includes(column);
  const keys = (table?.uniques ?? []).filter((key) => key.every(isGiven));
  if (keys.some((key) => key.every((column) => failed.values.get(column) === later.values.get(column)))) return true;

  const isKept = ([column, value]: [string, string]): boolean =>
    table?.columns.some(({ name }) => name === column)
      ? later.values.get(column) === value
      : [...later.values.values()].includes(value);
  const [lost, ...more] = [...failed.values].filter((entry) => !isKept(entry));
  if (!lost) return true;
  // Another customer's order is another row, even if the first was refused for its customer.
  if (keys.length > 0 || more.length > 0 || failed.values.size === 1 || sqlstate === FOREIGN_KEY_VIOLATION)
    return false;
  const [column, value] = lost;
  const isDroppedKey = !later.values.has(column) && !!table?.primaryKey.includes(column);
  return (
    isDroppedKey || [`"${value}"`, `"${column}"`, `_${column}_`].some((name) => reason.toLowerCase().includes(name))
  );
}

/** An INSERT that was cut off after a whole row, and is now sent again. */
function continues(later: Outline, fragment: Outline): boolean {
  const hasWholeRow = fragment.rows.length > 1 || (isOneOf(fragment.tokens.at(-1), ")") && !!fragment.rows[0]?.length);
  return hasWholeRow && spelling(later.tokens).startsWith(spelling(fragment.tokens));
}

function spelling(tokens: Token[]): string {
  return tokens.map(({ kind, text, value }) => (kind === "word" ? value : text)).join(" ");
}

/** A string in double quotes is a common slip, and counts as one. */
function constants(tokens: Token[]): string[] {
  return tokens.flatMap((token, at) => {
    const isMisquoted = token.kind === "quoted" && (tokens.length === 1 || isOneOf(tokens[at - 1], "="));
    if (token.kind !== "constant" && !isMisquoted && !isOneOf(token, "true", "false")) return [];
    return (isOneOf(tokens[at - 1], "-") ? "-" : "") + token.value.toLowerCase();
  });
}

function comparisons(tokens: Token[]): unknown {
  const operators = tokens.filter((token) => isOneOf(token, "<", ">", "<=", ">=", "<>", "!=", "not", "or", "null"));
  return [constants(tokens).sort(), operators.map(({ value }) => value).sort()];
}
