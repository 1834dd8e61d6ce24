import type pg from "pg";
import type { Command, Outcome } from "./driver.js";
import { connectionLost, statementFailure } from "./failure.js";
import { type Cell, kindOfType } from "./rows.js";

/**
 * Commands sent in one round trip over the extended protocol, with one Sync at the end. So the server takes no second
 * statement within a command, and skips all that follows a failure: a query never runs if its BEGIN did not.
 * pg calls the `handle` methods.
 */
export class Batch implements pg.Submittable {
  readonly outcomes: Outcome[] = [];
  /** The outcome that is still arriving. */
  current: Outcome = blank();
  readonly settled: Promise<void>;
  #resolve!: () => void;
  #reject!: (error: unknown) => void;

  constructor(
    private readonly commands: Command[],
    private readonly onCommandEnd: () => void,
  ) {
    this.settled = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  submit(connection: pg.Connection): void {
    connection.stream.cork();
    for (const { sql, values = [], portal, describe } of this.commands) {
      connection.parse({ name: "", text: sql, types: [] }, true);
      if (describe) {
        this.#describe(connection);
        continue;
      }
      connection.bind({ values, portal: portal?.name }, true);
      connection.describe({ type: "P", name: portal?.name }, true);
      connection.execute(portal ? { portal: portal.name, rows: String(portal.rows) } : {}, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  /** pg passes this message to no query. What follows it is the statement's columns, which the next command ignores. */
  #describe(connection: pg.Connection): void {
    const take = ({ dataTypeIDs }: { dataTypeIDs: number[] }): void => {
      this.current.parameterTypes = dataTypeIDs;
      this.handleCommandComplete({ text: "" });
    };
    const forget = (): unknown => connection.off("parameterDescription", take);
    connection.once("parameterDescription", take).describe({ type: "S", name: "" }, true);
    this.settled.then(forget, forget);
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.current.columns = fields.map((field) => field.name);
    this.current.kinds = fields.map((field) => kindOfType(field.dataTypeID));
  }

  handleDataRow({ fields }: { fields: Cell[] }): void {
    this.current.cells.push(fields);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.outcomes.push({ ...this.current, count: Number(/\d+$/.exec(text)?.[0] ?? this.current.cells.length) });
    this.current = blank();
    this.onCommandEnd();
  }

  handlePortalSuspended(): void {
    this.handleCommandComplete({ text: "" });
  }

  /** The policy lets neither an empty statement nor COPY through; a server that says otherwise must not crash us. */
  handleEmptyQuery(): void {}

  handleCopyData(): void {}

  handleCopyInResponse(connection: { sendCopyFail(message: string): void }): void {
    connection.sendCopyFail("pgtalk sends no COPY data");
  }

  /**
   * Whether an error is fatal shows in what follows it: the server is ready again, or hangs up. Its severity is
   * translated, and a statement can fail with a connection's SQLSTATE, as one on a foreign table does.
   */
  handleError(error: Error, connection: pg.Connection): void {
    const lost = (): void => this.#reject(connectionLost(error));
    if (!("severity" in error)) {
      lost();
      return;
    }
    connection.once("end", lost).once("readyForQuery", () => {
      connection.off("end", lost);
      this.#reject(statementFailure(error));
    });
  }

  handleReadyForQuery(): void {
    this.#resolve();
  }
}

function blank(): Outcome {
  return { columns: [], kinds: [], cells: [], truncated: false, count: 0 };
}
