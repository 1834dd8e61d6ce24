import { type ScanToken, scanSync } from "libpg-query";

/** A stretch of a statement, in UTF-8 bytes as the parser counts. */
export interface Span {
  start: number;
  end: number;
}

export interface Splice extends Span {
  text: string;
}

const CLAUSES = ["from", "where", "group", "having", "window", "order", "limit", "offset", "fetch"] as const;
export type Clause = (typeof CLAUSES)[number];
const ENDS = new Set(["union", "intersect", "except", ";"]);

/** Finds and replaces parts of a statement that has been parsed, leaving the rest as it was written. */
export class SqlText {
  readonly #bytes: Buffer;
  readonly tokens: ScanToken[];

  constructor(readonly sql: string) {
    this.#bytes = Buffer.from(sql);
    this.tokens = scanSync(sql).tokens.filter((token) => !token.tokenName.endsWith("COMMENT"));
  }

  /** The server reports an error's position in code points, from 1. */
  offsetOf(position: number): number {
    return Buffer.byteLength([...this.sql].slice(0, position - 1).join(""));
  }

  slice({ start, end }: Span): string {
    return this.#bytes.subarray(start, end).toString();
  }

  /** `count` tokens, from the one at `start`. */
  span(start: number | undefined, count = 1): Span {
    const tokens = this.#from(start ?? 0).slice(0, count);
    return { start: start ?? 0, end: tokens.at(-1)?.end ?? start ?? 0 };
  }

  /** From `start` until a token that `stops` outside all brackets, or until the enclosing bracket closes. */
  until(start: number, stops: (word: string, previous: string) => boolean): Span {
    let depth = 0;
    let end = start;
    let previous = "";
    for (const token of this.#from(start)) {
      const word = token.text.toLowerCase();
      if (word === ")" || word === "]") depth--;
      if (depth < 0 || (depth === 0 && end > start && previous !== "." && stops(word, previous))) break;
      if (word === "(" || word === "[") depth++;
      end = token.end;
      previous = word;
    }
    return { start, end };
  }

  /** A call, from its name to its closing bracket. */
  call(start: number): Span {
    return this.until(start, (_, previous) => previous === ")");
  }

  /** What lies from `start` to the operator at `end`, with the brackets that it closes. */
  operand(start: number, end: number): Span {
    const before = this.tokens.filter((token) => token.start < end);
    const unopened = (from: number): number =>
      before.slice(from).reduce((sum, { text }) => sum + Number(text === ")") - Number(text === "("), 0);
    const first = before.findLast((token, at) => token.start <= start && unopened(at) <= 0);
    return { start: first?.start ?? start, end: before.at(-1)?.end ?? end };
  }

  /** The clauses of the SELECT whose first output starts at `start`, each with its keyword. */
  clauses(start: number): Partial<Record<Clause, Span>> & { select: Span } {
    const stops = (word: string, previous: string): boolean =>
      ENDS.has(word) || (CLAUSES.includes(word as Clause) && previous !== "distinct" && previous !== "within");
    const clauses: ReturnType<SqlText["clauses"]> = { select: this.until(start, stops) };
    for (let next = this.#from(clauses.select.end)[0]; next; ) {
      const name = next.text.toLowerCase() as Clause;
      if (!CLAUSES.includes(name)) break;
      const span = this.until(next.start, stops);
      clauses[name] = span;
      next = this.#from(span.end)[0];
    }
    return clauses;
  }

  /** The conditions that AND joins in a WHERE; the whole as one, if there is an OR among them. */
  conditions(where: Span): Span[] {
    const start = this.#from(where.start)[1]?.start ?? where.end;
    if (this.until(start, (word) => word === "or").end < where.end) return [{ start, end: where.end }];
    const spans: Span[] = [];
    for (let at = start; at < where.end; ) {
      let inBetween = false;
      const { end } = this.until(at, (word) => {
        const ends = word === "and" && !inBetween;
        inBetween = word === "between" || (inBetween && word !== "and");
        return ends;
      });
      spans.push({ start: at, end: Math.min(end, where.end) });
      at = this.#from(end)[1]?.start ?? where.end;
    }
    return spans;
  }

  spliced(...splices: Splice[]): string {
    let result = "";
    let done = 0;
    for (const { start, end, text } of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      result += this.slice({ start: done, end: start }) + text;
      done = end;
    }
    return result + this.slice({ start: done, end: this.#bytes.length });
  }

  #from(start: number): ScanToken[] {
    return this.tokens.filter((token) => token.start >= start);
  }
}

export function insertion(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

export function isWithin({ start, end }: Span, offset = 0): boolean {
  return start <= offset && offset < end;
}
