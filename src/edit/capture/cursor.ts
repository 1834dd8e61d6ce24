import type { Command, Transaction } from "../../gateway/driver.js";
import type { Cell } from "../../gateway/rows.js";
import { type Cells, sizeOf } from "./rows.js";

/** The first batch is small, as nothing is known yet of how wide the rows are. Larger ones outlive V8's young heap. */
const BATCH = { first: 16, rows: 500, characters: 2 ** 21 };

/** A batch of a cursor's rows. Whoever reads more for them adds its size, so that the next batch fits in memory too. */
export interface Batch {
  rows: Cell[][];
  weigh(cells: Cells | undefined): void;
}

/** Reads a cursor to its end in flat memory, and closes it. Given a `command`, it opens the cursor over that. */
export async function* batchesOf(tx: Transaction, name: string, command?: Command): AsyncGenerator<Batch> {
  let wanted = BATCH.first;
  const fetch = (): Command => ({ sql: `FETCH ${wanted} FROM ${name}` });
  for (let next = command ? { ...command, portal: { name, rows: wanted } } : fetch(); ; next = fetch()) {
    const rows = (await tx.run(next))[0]?.cells ?? [];
    let size = rows.reduce((sum, row) => sum + sizeOf(row), 1);
    const weigh = (cells: Cells | undefined): void => {
      size += sizeOf(cells);
    };
    if (rows.length > 0) yield { rows, weigh };
    if (rows.length < wanted) break;
    wanted = Math.min(BATCH.rows, Math.ceil((BATCH.characters * rows.length) / size));
  }
  await tx.run({ sql: `CLOSE ${name}` });
}
