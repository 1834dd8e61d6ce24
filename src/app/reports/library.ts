import { identify, tenantIn } from "../../edit/identity.js";
import { StorageError } from "../../errors.js";
import { withoutUser } from "../../gateway/connection/connection-string.js";
import type { Gateway } from "../../gateway/gateway.js";
import { documentsOf } from "../../store/open.js";
import { digest } from "../../store/record.js";
import { ReportStore, type StoredReport } from "../../store/reports.js";
import type { QueryOptions } from "../options.js";
import type { Session } from "../session.js";

export interface ReportOptions extends QueryOptions {
  /**
   * Who acts, on a server with several people, where only its author may change a report. Without one any report may
   * be changed, since the caller holds the store itself.
   */
  person?: { id: string; name: string } | undefined;
  /** The name to save under where there is no `person`. Default: the role. */
  savedBy?: string | undefined;
}

/** A database's reports, as one person meets them. */
export interface Library {
  gateway: Gateway;
  store: ReportStore;
  person: ReportOptions["person"];
  /** The name that a report is saved under. */
  savedBy: string;
  /** The same for all who read the same rows. */
  rights: string;
}

const WHO = "SELECT json_build_object('who', ARRAY[current_database(), current_user, session_user])::text";

export async function openLibrary(session: Session, { person, savedBy, ...options }: ReportOptions): Promise<Library> {
  const gateway = await session.attachedGateway(options);
  const { label, system } = await identify(gateway);
  const [database, role, login] = await gateway.catalogue<[string, string, string]>(WHO, "who");
  // While one process has the demo, the next gets "demo (temporary copy)".
  const address = withoutUser(label).replace(/^demo .*/, "demo");
  const store = new ReportStore(documentsOf(session.options(options).store), database, { address, system });
  const rights = digest(JSON.stringify([role, login, tenantIn(gateway)]));
  return { gateway, store, person, savedBy: person?.name ?? savedBy ?? role, rights };
}

export async function findReport({ store }: Library, name: string): Promise<StoredReport> {
  return (await store.get(name)) ?? unknownReport(name);
}

export function unknownReport(name: string): never {
  throw new StorageError("unknown_report", `There is no report "${name.slice(0, 200)}" on this database.`);
}

export function mayChange({ person }: Library, report: StoredReport): boolean {
  return !person || person.id === report.author;
}
