import { hash } from "node:crypto";
import type { Transaction } from "../../gateway/driver.js";
import type { Cell } from "../../gateway/rows.js";
import type { Statement } from "../../sql/parse.js";
import { insertedValues, writesIn } from "../../sql/writes.js";
import { captureSql, type Effect, effectOf, withCascades } from "./cascades.js";
import { type Catalogue, positionsOf, type Relation } from "./catalogue.js";
import { countsBetween, READ_COUNTS } from "./counts.js";
import { batchesOf } from "./cursor.js";
import { instrument, isTraceable } from "./instrument.js";
import { NewVersions, untag, type Withheld } from "./long-values.js";
import { differences, type Place, parseRecord, placeKey, type RowChange, type Version } from "./rows.js";
import { closeScans, openScans } from "./scan.js";
import { noPreview, type Target, targetsOf } from "./targets.js";

/** A statement, with the values of its parameters if pgtalk wrote it. */
export interface Runnable extends Statement {
  values?: Cell[];
}

export interface CaptureOptions {
  /** The statement is stopped once it has reached this many rows. */
  most: number;
  scanLimit: number;
  /** Told of each time that a statement reaches a row again, which the server may count as another update. */
  onRepeat(table: Relation): void;
}

/** Runs a statement, and gives in batches what it and its foreign keys did, in the order in which they did it. */
export async function* capture(
  tx: Transaction,
  catalogue: Catalogue,
  statement: Runnable,
  options: CaptureOptions,
): AsyncGenerator<RowChange[]> {
  const targets = (await Promise.all(writesIn(statement.tree).map((write) => targetsOf(write, catalogue)))).flat();
  const isTraced =
    writesIn(statement.tree).length === targets.length && targets.every((each) => isTraceable(each, catalogue));
  yield* (isTraced ? byReturning : byScanning)(tx, catalogue, statement, targets, options);
}

/** A row that the statement wrote, or that a foreign key may have. */
interface Reached {
  table: Relation;
  effect: Effect;
  before: Version | null;
  /** Where the statement left it. A cascade or a trigger may have written it again. */
  place: Place | null;
  withheld: Withheld[];
}

async function* byReturning(
  tx: Transaction,
  catalogue: Catalogue,
  statement: Runnable,
  targets: Target[],
  { most, onRepeat }: CaptureOptions,
): AsyncGenerator<RowChange[]> {
  const instrumented = await instrument(tx, statement, targets, catalogue);
  const effects = withCascades(instrumented.sources, catalogue);
  const command = { sql: captureSql(instrumented, effects, catalogue, most), values: statement.values ?? [] };
  const assignedBy = assigner(targets);
  const homes = effects.flatMap(({ relations }) => [...new Set(relations.map(({ oid }) => catalogue.home(oid)))]);
  const shared = new Set(homes.filter((home, at) => homes.indexOf(home) !== at));
  const met = new Set<string>();
  // Unless a trigger or another write intervenes, what a delete cascades to is gone, and need not be looked for.
  const isCertain = targets.length === 1 && catalogue.triggers.length === 0;
  const newVersions = new NewVersions(tx, catalogue);

  for await (const { rows, weigh } of batchesOf(tx, "pgtalk_rows", command)) {
    const reached: Reached[] = [];
    for (const [number, newRel, newTid, rel, tid, xmin = "", record] of rows as string[][]) {
      const table = catalogue.home(rel ?? newRel ?? "") as Relation;
      const effect = effects[Number(number)] as Effect;
      const before =
        rel && tid && record ? { rel, tid, xmin, cells: parseRecord(record), digest: hash("sha1", record) } : null;
      const isGone = effect.deletes && (isCertain || !effect.foreignKey);
      const place = newRel && newTid ? { rel: newRel, tid: newTid } : isGone ? null : before;
      if (before && shared.has(table) && met.size === met.add(placeKey(before)).size) onRepeat(table);
      else reached.push({ table, effect, before, place, withheld: before ? untag(before, effect.tagged ?? []) : [] });
    }
    const versions = await newVersions.read(reached);
    const changes: RowChange[] = [];
    for (const row of reached) {
      const { table, effect, before } = row;
      const after = versions.get(row) ?? null;
      weigh(after?.cells);
      if (before?.tid === after?.tid && before?.rel === after?.rel) continue;
      const cause = effect.foreignKey ? "cascade" : "statement";
      changes.push({ table, cause, before, after, assigned: assignedBy(table, effect, !before) });
    }
    yield changes;
  }
}

/** For a write whose RETURNING cannot tell: it runs as it is, and the tables that it may reach are looked through. */
async function* byScanning(
  tx: Transaction,
  catalogue: Catalogue,
  statement: Runnable,
  targets: Target[],
  { scanLimit }: CaptureOptions,
): AsyncGenerator<RowChange[]> {
  const effects = withCascades(targets.map(effectOf), catalogue);
  const reaches = (table: Relation, { relations }: Effect): boolean =>
    relations.some(({ oid }) => catalogue.home(oid) === table);
  const tables = [
    ...new Set(effects.flatMap(({ relations }) => relations.map(({ oid }) => catalogue.home(oid) as Relation))),
  ];
  const scans = await openScans(tx, catalogue, tables, scanLimit);
  const [before, , after] = await tx.run(
    READ_COUNTS,
    { sql: statement.body, values: statement.values ?? [] },
    READ_COUNTS,
  );
  const counts = new Map(countsBetween(before, after).map((count) => [count.oid, count]));
  const assignedBy = assigner(targets);

  for (const table of tables) {
    const [count, scan] = [counts.get(catalogue.root(table).oid), scans.get(table)];
    const own = effects.filter((effect) => reaches(table, effect));
    if (count && !scan && !own[0]?.foreignKey) {
      throw noPreview(
        table,
        "it is too large to look through. Use a plain INSERT, UPDATE or DELETE on the table itself",
      );
    }
    for await (const changes of count && scan ? scan.changes(count) : []) {
      // What no effect explains is a trigger's doing, and the scan at the end of the edit finds it again.
      yield changes.flatMap((change) => {
        const effect = own.find((each) => explains(each, change));
        if (!effect) return [];
        return {
          ...change,
          cause: effect.foreignKey ? "cascade" : "statement",
          assigned: assignedBy(table, effect, !change.before),
        };
      });
    }
  }
  await closeScans(tx, scans);
}

function explains({ foreignKey, deletes, columns }: Effect, { table, before, after }: RowChange): boolean {
  if (!foreignKey || !before) return !foreignKey;
  return after
    ? differences(before.cells, after.cells).some((at) => positionsOf(table, columns).includes(at))
    : deletes;
}

/** Gives the positions of the columns that an effect sets in a table's rows, or that the statement gives to a new one. */
function assigner(targets: Target[]): (table: Relation, effect: Effect, isNew: boolean) => number[] {
  const known = new Map<Effect, Map<Relation, number[][]>>();
  const inserted = (table: Relation, { relations }: Effect): string[] =>
    targets
      .filter((target) => target.relations === relations)
      .flatMap(({ write, column }) =>
        insertedValues(
          write,
          table.columns.map(({ name }) => name),
        ).map((set) => column(set.column)),
      );
  return (table, effect, isNew) => {
    if (!known.has(effect)) known.set(effect, new Map());
    const ofEffect = known.get(effect) as Map<Relation, number[][]>;
    if (!ofEffect.has(table))
      ofEffect.set(
        table,
        [effect.columns, inserted(table, effect)].map((names) => positionsOf(table, [...new Set(names)])),
      );
    return ofEffect.get(table)?.[Number(isNew)] ?? [];
  };
}
