import fc from "fast-check";

export const plain = { width: 80, color: false };

/** `rows("name, total:number", ["a", "1"])`: a column is text unless a kind follows its name. */
export function rows(header: string, ...cells: (string | null)[][]): any {
  const columns = header.split(", ").map((column) => column.split(":"));
  return {
    columns: columns.map(([name]) => name),
    kinds: columns.map(([, kind]) => kind ?? "text"),
    cells,
    truncated: false,
  };
}

export function turn(fields: any = {}) {
  const usage = { calls: 1, inputTokens: 1, outputTokens: 1 };
  const at = "2026-01-02T03:04:05.000Z";
  return { at, kind: "question", question: "Why?", answer: "Because.", results: [], warnings: [], usage, ...fields };
}

export const day = (offset: number) => new Date(Date.UTC(2024, 0, 1 + offset)).toISOString().slice(0, 10);

/** Text made of the given pieces, in any order. */
export const textOf = (pieces: string[], maxLength = 20) =>
  fc.string({ unit: fc.constantFrom(...pieces), maxLength, size: "max" });
