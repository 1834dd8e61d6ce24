import { StorageError } from "../errors.js";
import type { DocumentGroup, Documents } from "./documents.js";

/** What a parameter is bound to: text, or NULL. A list is for an array. */
export type ParameterValue = string | null | (string | null)[];

export interface Parameter {
  name: string;
  /** As the server names it: `integer`, `timestamp with time zone`, `text[]`. */
  type: string;
  /** Of an enum, or of an array of one. */
  labels?: string[] | undefined;
  /** Whether the statement provides for NULL, as `:status IS NULL OR status = :status` does. */
  nullable: boolean;
  /** What it is when no value is given. */
  default?: ParameterValue | undefined;
}

/** A server is known again by either: an upgrade changes its identifier, and it may have several addresses. */
interface Server {
  address: string;
  system: string | null;
}

export interface StoredReport {
  name: string;
  description: string;
  sql: string;
  parameters: Parameter[];
  /** The parameters whose type the server cannot tell. */
  untyped: string[];
  savedAt: string;
  savedBy: string;
  /** The id of the person who saved it, unless that was done from the command line. */
  author?: string | undefined;
  /** A digest of the roles and settings that it was saved under. */
  rights: string;
  /** What it reads, as quoted names with their schemas. */
  relations: string[];
  server: Server;
}

/**
 * The reports on one database, whoever connects to it. They are filed under its name, which another server's database
 * may have too, so each document is a list with one report for each server.
 */
export class ReportStore {
  readonly #group: DocumentGroup;

  constructor(
    private readonly documents: Documents,
    database: string,
    readonly server: Server,
  ) {
    this.#group = { kind: "report", scope: database, version: 1 };
  }

  async list(onProblem: (message: string) => void): Promise<StoredReport[]> {
    const documents = await this.documents.list<StoredReport[]>(this.#group, onProblem);
    return documents.flatMap(({ name, value }) => {
      if (isSound(value)) return this.#own(name, value) ?? [];
      onProblem(damaged(name).message);
      return [];
    });
  }

  async get(name: string): Promise<StoredReport | undefined> {
    return this.#own(name, await this.documents.get({ ...this.#group, name: reportKey(name) }));
  }

  /** Atomically. Undefined deletes the report, and a throw leaves it. */
  async update(name: string, change: (old: StoredReport | undefined) => StoredReport | undefined): Promise<void> {
    await this.documents.update<StoredReport[]>({ ...this.#group, name: reportKey(name) }, (all = []) => {
      const old = this.#own(name, all);
      const kept = [...all.filter((report) => report !== old), change(old) ?? []].flat();
      return kept.length > 0 ? kept : undefined;
    });
  }

  #own(name: string, reports: StoredReport[] = []): StoredReport | undefined {
    if (!isSound(reports)) throw damaged(name);
    const { system, address } = this.server;
    return (
      reports.find(({ server }) => system && server.system === system) ??
      reports.find(({ server }) => server.address === address)
    );
  }
}

/** Names that differ only in case, spacing or Unicode form are one name. */
export function reportKey(name: string): string {
  return name.normalize("NFKC").trim().replace(/\s+/g, " ").toUpperCase().toLowerCase();
}

/** The whole team may write to the store, and one bad record must not hide the others. */
function isSound(reports: StoredReport[]): boolean {
  const isReport = (report: StoredReport | null): boolean =>
    !!report &&
    [report.name, report.description, report.sql, report.server?.address].every((text) => typeof text === "string") &&
    [report.parameters, report.untyped, report.relations].every(Array.isArray) &&
    report.parameters.every((parameter) => typeof parameter?.name === "string" && typeof parameter.type === "string") &&
    report.relations.every((relation) => typeof relation === "string");
  return Array.isArray(reports) && reports.every(isReport);
}

function damaged(name: string): StorageError {
  const message = `The report "${name}" is damaged, and is left as it is. Mend or remove it in the store.`;
  return new StorageError("document_damaged", message);
}
