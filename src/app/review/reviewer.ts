import { isDeepStrictEqual } from "node:util";
import type { Entry, Person } from "../../edit/entry.js";
import { currentRoles, identify, isOtherTenants, isSameDatabase, type Roles } from "../../edit/identity.js";
import type { Change, StoredChange } from "../../edit/preview.js";
import { type Clearance, isLog, Visibility } from "../../edit/visibility/visibility.js";
import { EditError, SqlSafetyError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { qualifiedName } from "../../sql/quote.js";
import type { Store } from "../../store/store.js";
import type { Caller } from "../caller.js";
import type { Session } from "../session.js";
import { booleanColumns } from "./boolean-columns.js";

/** Who did something. */
export interface Actor {
  /** The person or, for what was done in the CLI, the role. */
  name: string;
  role: string | undefined;
  isYou: boolean;
}

/** Why the caller may not do something. Trying it fails with this code and message. */
export interface Refusal {
  code: string;
  message: string;
}

/** A change whose rows are kept from the caller has only its count. */
export interface ShownChange extends Change {
  withheld?: boolean | undefined;
  /** The columns in which `t` and `f` are true and false, and not text. */
  booleans?: string[] | undefined;
}

export interface ReviewOptions {
  /** Whether an edit, or its undo, takes two people. */
  approval: boolean;
  signal?: AbortSignal | undefined;
}

const LISTED_ROWS = 1000;
const VERBS = { insert: "insert into", update: "update", delete: "delete from", merge: "change" };

/** One person who looks at the team's edits, or acts on them, for the length of one request. */
export class Reviewer {
  readonly person: Person;
  readonly store: Store;
  readonly visibility: Visibility;

  static async open(caller: Caller, { approval, signal }: ReviewOptions): Promise<Reviewer> {
    const session = await caller.open({ signal });
    const gateway = session.gateway();
    const [roles, database] = await Promise.all([currentRoles(gateway), identify(gateway)]);
    return new Reviewer(caller, session, gateway, approval, roles, database);
  }

  private constructor(
    private readonly caller: Caller,
    readonly session: Session,
    readonly gateway: Gateway,
    readonly approval: boolean,
    readonly roles: Roles,
    private readonly database: Entry["database"],
  ) {
    this.person = personOf(caller);
    this.store = caller.workspace.store;
    this.visibility = new Visibility(gateway, roles);
  }

  /**
   * Whether it was made on another database, or for another tenant than the server was started for. Settings that a
   * login gives may differ between colleagues, so with those only PostgreSQL decides.
   */
  isForeign(stored: Pick<Entry, "database" | "tenant">): boolean {
    const { options, workspace } = this.caller;
    const hasOwnSettings = !isDeepStrictEqual(options.settings, { ...workspace.options.settings });
    return !isSameDatabase(stored.database, this.database) || (!hasOwnSettings && isOtherTenants(stored, this.gateway));
  }

  /** The CLI knows only roles, so what was done there is taken for the work of everyone who has that role. */
  actor(person: Person | undefined, role: string | undefined, login?: string): Actor {
    const hasOwnLogin = this.caller.database !== this.caller.workspace.database;
    const own = [this.roles.role, ...(hasOwnLogin ? [this.roles.login] : [])];
    const isYou = person ? person.id === this.person.id : own.some((name) => name === role || name === login);
    return { name: person?.name ?? role ?? "unknown", role, isYou };
  }

  /** Those who took part in an edit may know that it exists, even when they can no longer read its rows. */
  tookPart(...people: { person?: Person | undefined; role: string | undefined }[]): boolean {
    return people.some(({ person, role }) => person?.id === this.person.id && role === this.roles.role);
  }

  /** Changes as the caller is shown them. `--tables` does not stop a cascade or a trigger, so their rows are withheld here. */
  async shown(changes: StoredChange[], { isLogHidden }: Partial<Clearance> = {}): Promise<ShownChange[]> {
    const shown: [table: string, change: ShownChange][] = [];
    for (const { relation, ...change } of changes) {
      const table = relation ? qualifiedName(relation) : change.table;
      const isHidden = (isLogHidden && isLog(change)) || !(await this.#isListed(table));
      const withheld = isHidden && change.rows.length > 0;
      shown.push([
        table,
        withheld ? { ...change, rows: [], withheld } : { ...change, rows: change.rows.slice(0, LISTED_ROWS) },
      ]);
    }
    const withRows = shown.flatMap(([table, { rows }]) => (rows.length > 0 ? table : []));
    const booleans = await booleanColumns(this.gateway, withRows);
    return shown.map(([table, change]) => ({ ...change, booleans: booleans.get(table) }));
  }

  /** Row security may still refuse what a grant allows. Only trying tells. */
  async lacksGrant(writes: Parameters<Visibility["forbidden"]>[0]): Promise<Refusal | undefined> {
    const write = await this.visibility.forbidden(writes);
    if (!write) return undefined;
    const message = `Your role, ${this.roles.role}, may not ${VERBS[write.operation]} ${write.name}. Ask someone whose role may.`;
    return { code: "permission_denied", message };
  }

  async #isListed(table: string): Promise<boolean> {
    if (!this.gateway.bounds.scope.tables) return true;
    return this.gateway.admit(`TABLE ${table}`).then(
      () => true,
      (error) => (error instanceof SqlSafetyError ? false : Promise.reject(error)),
    );
  }
}

export function personOf({ id, name }: Caller): Person {
  return { id, name };
}

export function refuseIf(refusal: Refusal | undefined): void {
  if (refusal) throw new EditError(refusal.code, refusal.message);
}

/** Why an undo was not possible may quote any row that it met. */
export function withoutQuotedRows(warning: string): string {
  return warning.startsWith("This edit cannot be undone") ? "This edit cannot be undone." : warning;
}
