import type { DocumentKey, Documents } from "../../store/documents.js";

/** What every token holds. Times are in milliseconds since 1970. */
export interface Issued {
  /** Random, and of this login alone. */
  login: string;
  /** The person's id. */
  person: string;
  name: string;
  issuedAt: number;
  expiresAt: number;
}

/** Ends the logins that were issued up to `before`, and that match each field that it has. */
interface Ending extends Partial<Pick<Issued, "login" | "person" | "name">> {
  before: number;
  /** By then they have all expired. */
  until: number;
}

export const LONGEST_LIFE_MS = 365 * 24 * 3_600_000;
const FRESH_MS = 1000;
const MOST_FOR_ONE_PERSON = 200;

/** The logins that were ended before their time. They are one document, which a busy process reads once a second. */
export class EndedLogins {
  readonly #key: DocumentKey;
  #reading: { endings: Promise<Ending[] | undefined>; at: number } | undefined;

  constructor(
    private readonly documents: Documents,
    database: string,
  ) {
    this.#key = { kind: "ended-logins", scope: database, name: "all" };
  }

  /** Throws if the store cannot be read, so that an ended login never gets in for that reason. */
  async has({ login, person, name, issuedAt }: Issued): Promise<boolean> {
    if (!this.#reading || performance.now() - this.#reading.at > FRESH_MS) {
      this.#reading = { endings: this.documents.get(this.#key), at: performance.now() };
    }
    const one = { login, person, name: name.toLowerCase(), before: issuedAt };
    return (await this.#reading.endings)?.some((ending) => covers(ending, one)) ?? false;
  }

  endOne({ login, person, issuedAt, expiresAt }: Issued): Promise<void> {
    return this.#add({ login, person, before: issuedAt, until: expiresAt });
  }

  /** Those of a person, by id or by name in either case. With neither, everyone's. */
  endAll({ person, name }: Pick<Ending, "person" | "name">): Promise<void> {
    return this.#add({ person, name: name?.toLowerCase(), before: Date.now(), until: Date.now() + LONGEST_LIFE_MS });
  }

  async #add(ending: Ending): Promise<void> {
    await this.documents.update<Ending[]>(this.#key, (stored = []) => {
      const live = stored.filter(({ until }) => until > Date.now());
      const endings = including(live, ending);
      // Someone who logs in and out all day must not grow the list for ever: their oldest logins end as one.
      const own = endings.filter(({ login, person }) => login && person === ending.person);
      const [oldest] = own.sort((a, b) => a.before - b.before);
      if (!oldest || own.length <= MOST_FOR_ONE_PERSON) return endings;
      return including(endings, { person: oldest.person, before: oldest.before, until: Date.now() + LONGEST_LIFE_MS });
    });
    this.#reading = undefined;
  }
}

function including(endings: Ending[], added: Ending): Ending[] {
  return [...endings.filter((ending) => !covers(added, ending)), added];
}

function covers(wide: Ending, narrow: Omit<Ending, "until">): boolean {
  const matches = (field: "login" | "person" | "name"): boolean => (wide[field] ?? narrow[field]) === narrow[field];
  return narrow.before <= wide.before && matches("login") && matches("person") && matches("name");
}
