import { hash } from "node:crypto";
import { z } from "zod";
import type { Change } from "./preview.js";

/** What a preview promised, as digests: plain JSON that holds no cell, for a later process to apply against. */
export const FINGERPRINT = z.record(z.string(), z.string());
export type Fingerprint = z.infer<typeof FINGERPRINT>;

export function fingerprintOf(changes: Change[], isPromised: (table: string, column: string) => boolean): Fingerprint {
  return Object.fromEntries(
    changes.map(({ table, operation, cause, count, rows }) => {
      const promised = rows.map(({ before, after }) =>
        JSON.stringify([before, Object.entries(after ?? {}).filter(([column]) => isPromised(table, column))]),
      );
      return [`${table} ${operation} ${cause}`, hash("sha256", `${count} ${promised.sort()}`)];
    }),
  );
}
