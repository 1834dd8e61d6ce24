/**
 * A .csv or .xlsx file: its path, or its name and what it holds. `Book.xlsx#Prices` names one sheet.
 *
 * @example
 * const attachments: Attachment[] = ["Rate card.csv", { name: "leads.csv", content: "email\nada@example.com" }];
 */
export type Attachment = string | { name: string; content: string | Uint8Array };

type AttachedType = "text" | "bigint" | "numeric" | "boolean" | "date" | "timestamp" | "timestamptz" | "time";

/** A file as a table. It is plain JSON, so that a proposal can keep it. */
export interface AttachedTable {
  /** What statements call it. */
  name: string;
  /** The name that it would have had, if another table has that. */
  takenName?: string;
  /** The file's name, for messages. */
  file: string;
  /** Values are text as PostgreSQL reads it, one for each row. */
  columns: { name: string; type: AttachedType; values: (string | null)[] }[];
  /** Each row's number in the file, as a spreadsheet shows it. */
  rowNumbers: number[];
}
