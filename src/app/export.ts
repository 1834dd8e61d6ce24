import type { Rows } from "../gateway/rows.js";
import { streamRows } from "../gateway/stream.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";
import { withAdvice } from "./sql.js";

/** Runs a read with no cap on rows, and gives them to `consume` in batches. Nothing is added to the session. */
export async function readInFull<T>(
  session: Session,
  sql: string,
  options: QueryOptions,
  consume: (batches: AsyncIterable<Rows>) => Promise<T>,
): Promise<T> {
  const gateway = await session.attachedGateway(options);
  return streamRows(gateway, await gateway.admit(sql).catch((error) => withAdvice(error, sql)), consume);
}
