import type { Access } from "./accesses.js";
import type { Table } from "./catalogue.js";
import type { Index } from "./index-shape.js";

/** The planner's cost of about half a millisecond. */
export const COST_FLOOR = 100;

/** A read for which indexes are chosen. */
export interface Query {
  /** With stand-ins for its parameters, if they could be found. */
  sql: string;
  /** Of the parameters that it still has. */
  types: string[];
  /** The planner's cost, with no parallel workers. */
  cost: number;
  accesses: Access[];
  /** How much a gain counts. 1 is a statement that the user named. */
  weight: number;
}

/** An index that might be advised. */
export interface Candidate extends Index {
  id: number;
  table: Table;
  /** An estimate, until it has been built. */
  bytes: number;
  /** The queries that it was thought of for. */
  queries: Set<Query>;
}

/** The plan of a query, given some new indexes. */
export interface Quote {
  cost: number;
  used: Candidate[];
}

/** Says what queries would take with some new indexes: by timing them, by HypoPG, or by an estimate. */
export interface Pricer {
  /** A difference of less than this does not matter, in the unit of its prices. */
  floor: number;
  quote(query: Query, indexes: Candidate[]): Promise<Quote>;
  /** In milliseconds. Where there is no such thing, the cost is the price. */
  time?(query: Query, indexes: Candidate[]): Promise<number>;
  /** Times a query some more, in turn with and without the indexes. */
  confirm?(query: Query, indexes: Candidate[]): Promise<void>;
  /** What the query takes on the real tables, where that may be less than on their copies. */
  toBeat?(query: Query): number | undefined;
}

export function indexesFor({ accesses }: Query, indexes: Candidate[]): Candidate[] {
  return indexes.filter((index) => accesses.some(({ table }) => table === index.table)).sort((a, b) => a.id - b.id);
}

/** Asks once for each query and each set of indexes on its tables. */
export function remembering<T>(
  ask: (query: Query, indexes: Candidate[]) => Promise<T>,
): (query: Query, indexes: Candidate[]) => Promise<T> {
  const answers = new Map<Query, Map<string, Promise<T>>>();
  return (query, all) => {
    const indexes = indexesFor(query, all);
    const [known, key] = [answers.get(query) ?? new Map<string, Promise<T>>(), indexes.map(({ id }) => id).join()];
    const answer = known.get(key) ?? ask(query, indexes);
    answers.set(query, known.set(key, answer));
    return answer;
  };
}
