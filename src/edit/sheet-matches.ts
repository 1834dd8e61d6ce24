import type { MergeStmt } from "libpg-query";
import type { AttachedTable } from "../attachments/attachment.js";
import { SqlExecutionError, SqlSafetyError } from "../errors.js";
import { bind, outermostCtes } from "../gateway/bind.js";
import type { Transaction } from "../gateway/driver.js";
import type { Admitted } from "../gateway/gateway.js";
import type { Cell } from "../gateway/rows.js";
import { parse } from "../sql/parse.js";
import { quoteName } from "../sql/quote.js";
import { ROW_NUMBER, type SourceRows, sourceRows } from "../sql/source-rows.js";
import { as, nodesOf } from "../sql/tree.js";
import { targetName, type Write, writesIn } from "../sql/writes.js";
import { counted } from "../words.js";

/** What the statements of a plan made of one attached table, for one table that they write to. */
interface Use {
  sheet: AttachedTable;
  target: string;
  /** The numbers of the rows that some statement met. Undefined once one could not be followed. */
  met: Set<string> | undefined;
  /** The column that tells the sheet's rows apart for the user. */
  label: AttachedTable["columns"][number] | undefined;
  onlyInserts: boolean;
}

const MOST_NAMED = 20;

/** Follows the rows of attached tables through a plan: which met nothing, and whether two disagree on one row. */
export class SheetMatches {
  readonly #uses: Use[] = [];
  /** Files of which a LIMIT with no ORDER BY takes any row, so that a second match goes unseen. */
  readonly #limited = new Set<string>();

  /** Call it just before the statement runs, so that it sees the data as the statement will. */
  async check(tx: Transaction, statement: Admitted): Promise<void> {
    const ctes = outermostCtes(statement.tree);
    for (const sheet of statement.attachments) {
      const names = new Set([sheet.name]);
      const reads = (part: unknown): boolean =>
        nodesOf(part, "RangeVar").some(({ relname = "" }) => names.has(relname));
      for (const cte of ctes) if (reads(cte.ctequery)) names.add(cte.ctename ?? "");
      const selects = nodesOf(statement.tree, "SelectStmt");
      if (selects.some(({ limitCount, sortClause, fromClause }) => limitCount && !sortClause && reads(fromClause)))
        this.#limited.add(sheet.file);
      for (const write of writesIn(statement.tree).filter(({ node }) => reads({ ...node, withClause: undefined }))) {
        const met = await follow(tx, sheet, write, sourceRows(statement, ctes, write, sheet.name));
        const use = this.#useOf(sheet, write);
        use.met =
          use.met && met && new Set([...use.met, ...(insertsTheRest(write) ? sheet.rowNumbers.map(String) : met)]);
        use.onlyInserts &&= write.operation === "insert";
      }
    }
  }

  /** For the user alone: they quote the sheet. */
  warnings(): string[] {
    const limited = [...this.#limited].map(
      (file) =>
        `A LIMIT takes any of the rows of ${file} that match, so it is not known whether two disagree. A plain join shows that.`,
    );
    return [...this.#unmatched(), ...limited];
  }

  #unmatched(): string[] {
    return this.#uses.flatMap(({ sheet, target, met, label, onlyInserts }) => {
      const { file, rowNumbers } = sheet;
      if (!met) {
        return `It could not be worked out which rows of ${file} match nothing in ${target}, or whether two disagree. A plain join shows that.`;
      }
      const missed = rowNumbers.flatMap((number, index) => (met.has(String(number)) ? [] : index));
      if (missed.length === 0) return [];
      const named = missed
        .slice(0, MOST_NAMED)
        .map((at) => `row ${rowNumbers[at]} (${label?.values[at]?.slice(0, 60) ?? "empty"})`);
      const more = missed.length > MOST_NAMED ? `, and ${(missed.length - MOST_NAMED).toLocaleString("en")} more` : "";
      const fate = onlyInserts ? `matched nothing, and so added nothing to ${target}` : `matched nothing in ${target}`;
      return `${counted(missed.length, "row")} of ${file} ${fate}: ${named.join(", ")}${more}.`;
    });
  }

  #useOf(sheet: AttachedTable, write: Write): Use {
    const target = targetName(write);
    const known = this.#uses.find((use) => use.sheet === sheet && use.target === target);
    if (known) return known;
    const { whereClause, joinCondition } = write.node as Write["node"] & MergeStmt;
    const words = nodesOf([whereClause, joinCondition], "String").map((word) => word.sval);
    const label = sheet.columns.find(({ name }) => words.includes(name)) ?? sheet.columns[0];
    const use = { sheet, target, met: new Set<string>(), label, onlyInserts: true };
    this.#uses.push(use);
    return use;
  }
}

function insertsTheRest({ node }: Write): boolean {
  const clauses = ((node as MergeStmt).mergeWhenClauses ?? []).map((clause) => as(clause, "MergeWhenClause"));
  return clauses.some((clause) => clause?.commandType === "CMD_INSERT" && !clause.condition);
}

/** The numbers of the rows that a write meets. PostgreSQL lets any one of several rows win an UPDATE, so that is refused. */
async function follow(
  tx: Transaction,
  sheet: AttachedTable,
  write: Write,
  read: SourceRows,
): Promise<string[] | undefined> {
  const { withClause, pairs, numbers, assignments } = read;
  const column = { name: ROW_NUMBER, type: "text" as const, values: sheet.rowNumbers.map(String) };
  const numbered = numbers ? { ...sheet, columns: [...sheet.columns, column] } : sheet;
  const listed = numbers ? `string_agg(${numbers}, ',')` : "NULL";
  const row = quoteName(write.target.alias?.aliasname ?? write.target.relname ?? "");
  const ask = (outputs: string[], rest = ""): Promise<Cell[][] | undefined> =>
    tryRead(tx, numbered, `${withClause} SELECT ${outputs.join(", ")} ${pairs}\n${rest}`);
  if (assignments.length === 0) return numbers ? splitNumbers(await ask([listed])) : undefined;

  // A view has no ctid, nor may a role with rights on some columns read it.
  for (const key of [`(${row}.tableoid, ${row}.ctid)`, `ROW(${row}.*)::text`]) {
    const found = await ask([listed, `count(*) > count(DISTINCT ${key})`]);
    if (!found) continue;
    // As jsonb, 1.5 and 1.50 are one value, and every type can be compared.
    const differ = assignments.map(({ value }) => `count(DISTINCT to_jsonb(ROW(${value}))) > 1`);
    const grouped = `GROUP BY ${key} HAVING ${differ.join(" OR ")} ORDER BY 1 LIMIT 1`;
    const conflicts = found[0]?.[1] === "t" ? await ask([listed, ...differ], grouped) : [];
    if (!conflicts?.[0]) return conflicts && numbers ? splitNumbers(found) : undefined;
    const columns = assignments.filter((_, at) => conflicts[0]?.[at + 1] === "t").map(({ column }) => column);
    throw conflict(sheet, write, splitNumbers(conflicts) ?? [], columns);
  }
  return undefined;
}

function splitNumbers(rows: Cell[][] | undefined): string[] | undefined {
  return rows && (rows[0]?.[0]?.split(",") ?? []);
}

/** It quotes no value, since a model reads it. */
function conflict({ file }: AttachedTable, write: Write, numbers: string[], columns: string[]): SqlSafetyError {
  const rows = [...new Set(numbers)].sort((a, b) => Number(a) - Number(b)).slice(0, MOST_NAMED);
  const which = rows.length > 1 ? `Rows ${new Intl.ListFormat("en").format(rows)} of ${file}` : `The join with ${file}`;
  const advice =
    rows.length > 1 ? "The file must say which is meant: keep one of them." : "Make it meet each row once.";
  const message = `${which} would set ${columns.join(", ")} of one row of ${targetName(write)} to different values. ${advice}`;
  return new SqlSafetyError("conflicting_rows", message);
}

/** Undefined if the server refuses it. The savepoint also takes back whatever a function in it may write. */
async function tryRead(tx: Transaction, sheet: AttachedTable, sql: string): Promise<Cell[][] | undefined> {
  await tx.run({ sql: "SAVEPOINT sheet" });
  const cells = await parse(sql)
    .then((statement) => tx.run(bind(statement, [sheet])))
    .then(
      ([outcome]) => outcome?.cells,
      (error) => (error instanceof SqlExecutionError ? undefined : Promise.reject(error)),
    );
  await tx.run({ sql: "ROLLBACK TO sheet" }, { sql: "RELEASE sheet" });
  return cells;
}
