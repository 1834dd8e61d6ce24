import type { Gateway } from "../gateway/gateway.js";
import { assemble } from "./assemble.js";
import { readCatalogue } from "./catalogue.js";
import { restrict } from "./restrict.js";
import type { Snapshot } from "./snapshot.js";

export async function readSnapshot(gateway: Gateway, read = readCatalogue): Promise<Snapshot> {
  const snapshot = assemble(await read(gateway));
  if (gateway.tenant && snapshot.tables.some((table) => table.rowSecurity)) {
    for (const table of snapshot.tables) table.ofOthers ||= !table.rowSecurity;
  }
  const { tables } = gateway.bounds.scope;
  return tables ? restrict(snapshot, tables) : snapshot;
}
