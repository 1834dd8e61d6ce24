import { stat } from "node:fs/promises";
import type { AttachedTable, Attachment } from "../attachments/attachment.js";
import { UsageError } from "../errors.js";
import { quoteName, quoteText } from "../sql/quote.js";
import type { Gateway } from "./gateway.js";

/** Turns attachments into the tables of a gateway. A file is read once, and again when it has changed. */
export class AttachedFiles {
  readonly #read = new Map<Attachment, { version: string; table: AttachedTable }>();

  /** `notify` is told how each file was read, when it is read. */
  async attach(gateway: Gateway, attachments: Attachment[] = [], notify?: (text: string) => void): Promise<Gateway> {
    if (!Array.isArray(attachments)) {
      throw new UsageError("invalid_option", 'attachments must be a list, such as ["prices.csv"].');
    }
    for (const known of this.#read.keys()) if (!attachments.includes(known)) this.#read.delete(known);
    const tables: AttachedTable[] = [];
    for (const attachment of new Set(attachments)) {
      const version = await versionOf(attachment);
      const known = this.#read.get(attachment);
      const table = known?.version === version ? known.table : await read(gateway.attach(tables), attachment, notify);
      this.#read.set(attachment, { version, table });
      tables.push(table);
    }
    return gateway.attach(tables);
  }
}

/** A pipe can be read only once, so it has one version. */
async function versionOf(attachment: Attachment): Promise<string> {
  if (typeof attachment !== "string") return "";
  const file = await stat(attachment.replace(/(?<=\.xls[xm])#.*/is, "")).catch(() => undefined);
  return file?.isFile() ? `${file.mtimeMs} ${file.size}` : "";
}

async function read(gateway: Gateway, attachment: Attachment, notify?: (text: string) => void): Promise<AttachedTable> {
  const { table, notices } = await (await import("../attachments/read.js")).readAttachment(attachment);
  // A WITH query would hide the database's table of that name, except where it is written to.
  const names = ["", "_file", "_2", "_3", "_4", "_5"].map((suffix) => table.name + suffix);
  const exists = names.map((name) => `pg_catalog.to_regclass(${quoteText(quoteName(name))}) IS NOT NULL`);
  const taken = await gateway.catalogue<boolean[]>(
    `SELECT json_build_object('taken', ARRAY[${exists}])::text`,
    "taken",
  );
  const name = names.find((each, at) => !taken[at] && !gateway.attached.some((other) => other.name === each));
  if (!name)
    throw new UsageError("invalid_attachment", `${table.file} cannot be attached: its name is taken. Rename it.`);
  if (name !== table.name) notices.push(`${table.file} is the table ${name}, since the name ${table.name} is taken.`);
  for (const notice of notices) notify?.(notice);
  return { ...table, name, ...(name !== table.name && { takenName: table.name }) };
}
