import type { Admitted, Gateway } from "./gateway.js";
import { CEILINGS } from "./limits.js";
import type { Rows } from "./rows.js";

const BATCH = { first: 100, mostRows: 10_000, characters: 2 ** 18 };
const PORTAL = "pgtalk_export";

/**
 * Gives `consume` every row of a read, with no cap, in batches that are fetched as it asks for them. There is always a
 * first batch. All come from one snapshot, and the time limit holds for each.
 */
export function streamRows<T>(
  gateway: Gateway,
  statement: Admitted,
  consume: (batches: AsyncIterable<Rows>) => Promise<T>,
): Promise<T> {
  return gateway.with({ maxBytes: CEILINGS.maxBytes }).transaction((tx) => {
    async function* batches(): AsyncGenerator<Rows> {
      let wanted = BATCH.first;
      let [batch] = await tx.run({
        sql: statement.body,
        values: statement.values,
        portal: { name: PORTAL, rows: wanted },
      });
      while (batch) {
        yield batch;
        if (batch.cells.length < wanted) return;
        // Rows may be of any width, so the next batch is sized by this one.
        let size = 0;
        for (const row of batch.cells) for (const cell of row) size += (cell?.length ?? 0) + 16;
        wanted = Math.min(BATCH.mostRows, Math.ceil((wanted * BATCH.characters) / (size + 1)));
        [batch] = await tx.run({ sql: `FETCH ${wanted} FROM ${PORTAL}` });
      }
    }
    return consume(batches());
  }, "READ COMMITTED READ ONLY");
}
