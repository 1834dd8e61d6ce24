import { ConnectionError, PgtalkError, UsageError } from "../../errors.js";
import type { EntryKey, JournalStore, StoredHeader } from "../../store/journal.js";

export interface PageRequest {
  /** The `next` of the page before. */
  after?: string | undefined;
  limit: number;
}

export interface Page<T> {
  items: T[];
  /** Absent at the end. A page may be short, or empty, and still have one. */
  next: string | undefined;
  warnings: string[];
}

/** A request stays quick even if the caller may see none of thousands. */
const MOST_JUDGED = 200;
const AT_ONCE = 5;
const CURSOR = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)_([0-9a-f]{8})$/;

/** The newest entries for which `judge` gives something. */
export async function pageOf<T>(
  store: JournalStore,
  { after, limit, hasBody }: PageRequest & { hasBody?: boolean },
  judge: (header: StoredHeader) => Promise<T | undefined>,
): Promise<Page<T>> {
  const page: Page<T> = { items: [], next: undefined, warnings: [] };
  const add = async (batch: StoredHeader[]): Promise<void> => {
    const items = await Promise.all(batch.map((header) => judge(header).catch(skipping(header.id, page.warnings))));
    page.items.push(...items.filter((item) => item !== undefined));
  };

  const batch: StoredHeader[] = [];
  let [judged, last] = [0, ""];
  for await (const header of store.headers(undefined, { before: keyOf(after), hasBody })) {
    if (page.items.length === limit || judged === MOST_JUDGED) {
      page.next = last;
      break;
    }
    [judged, last] = [judged + 1, `${header.at}_${header.id}`];
    if (batch.push(header) === Math.min(AT_ONCE, limit - page.items.length)) await add(batch.splice(0));
  }
  await add(batch);
  return page;
}

/** Turns one entry's failure into a warning, so that it does not hide the rest of a list. */
export function skipping(id: string, warnings: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof PgtalkError) || error instanceof ConnectionError || error.code === "client_gone")
      throw error;
    warnings.push(`The entry ${id} cannot be read (${error.code}), and is left out.`);
  };
}

function keyOf(cursor: string | undefined): EntryKey | undefined {
  if (cursor === undefined) return undefined;
  const [, at = "", id] = CURSOR.exec(cursor) ?? [];
  if (id && new Date(at).toJSON() === at) return { at, id };
  throw new UsageError("invalid_option", "after must be the next of an earlier page.");
}
