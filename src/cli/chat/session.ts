import { Session } from "../../app/session.js";
import type { Database } from "../../gateway/database.js";
import type { SessionKey, SessionStore, SessionSummary } from "../../store/store.js";
import { clipped, localTime } from "../commands/sessions.js";
import { counted, tell } from "../screen.js";
import { requestOf } from "../turn.js";

/** What lasts from one turn of a chat to the next: the database, the store, and the session that is open. */
export class Chat {
  /** Both are set by `open`, before the first turn. */
  name = "";
  session!: Session;
  /** For completion, which cannot wait for a query. */
  tables: string[] = [];
  names: string[] = [];

  constructor(
    readonly database: Database,
    readonly label: string,
    readonly store: SessionStore,
  ) {}

  get key(): SessionKey {
    return { database: this.label, name: this.name };
  }

  /** The saved sessions on this database, newest first. */
  async sessions(): Promise<SessionSummary[]> {
    const sessions = await this.store.list(this.label);
    this.names = sessions.map(({ name }) => name);
    return sessions;
  }

  /** Resumes the session of this name, or starts it. With no name, it starts one named for the time. */
  async open(wanted?: string): Promise<void> {
    await this.sessions();
    const name = wanted ?? this.#freeName();
    this.session = await Session.open(this.database, { store: this.store, database: this.label, session: name });
    this.name = name;
    const { turns } = this.session;
    const last = turns.at(-1);
    tell(
      last
        ? `Resumed "${name}" after ${counted(turns.length, "turn")}. The last was: ${clipped(requestOf(last))}`
        : `New session "${name}".`,
    );
  }

  #freeName(): string {
    const time = localTime(Date.now()).replace(" ", "-").replace(":", "");
    let name = time;
    for (let count = 2; this.names.includes(name); count++) name = `${time}-${count}`;
    return name;
  }
}
