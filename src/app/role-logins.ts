import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { ConnectionError } from "../errors.js";
import type { Endpoint } from "../gateway/connection/endpoint.js";
import { readSettings, type Settings } from "../gateway/connection/settings.js";
import { ConnectionLimit } from "../gateway/connection-limit.js";
import { type Database, databaseOn } from "../gateway/database.js";
import { sharingDriver } from "../gateway/owned-driver.js";
import { type Credentials, checkLogin, isRefusal, type RoleDefaults, roleEndpoint } from "../gateway/role-login.js";
import { SchemaCaches } from "../schema/caches.js";
import type { Identity } from "./caller.js";
import { useCaches } from "./session.js";

export { isRefusal };

/** How long a login that the server accepted is trusted, before the server is asked again. */
const RECHECK_MS = 10_000;
/** Checks have connections of their own, so that slow statements keep nobody from logging in or pressing Stop. */
const CHECKS_AT_ONCE = 4;
/** One who is forgotten loses only their cached schema: their next request brings the password again. */
const REMEMBERED = { max: 1000, ttl: 30 * 60_000 };

interface Person {
  endpoint: Endpoint;
  database: Database;
  caches: SchemaCaches;
  /** The last that was found. Its connections and cached samples are of that tenant. */
  defaults?: RoleDefaults;
  /** The last check. It is trusted `until`, by `performance.now()`. */
  check?: { identity: Promise<Identity>; until: number } | undefined;
}

/** The people who log in to one database as its roles. Their connections share one limit, and their caches another. */
export class RoleLogins {
  readonly #limit: ConnectionLimit;
  readonly #checks = pLimit(CHECKS_AT_ONCE);
  readonly #caches = new SchemaCaches();
  // A forgotten person's Database is not closed, as an answer may still be using it. Its connections close when idle.
  readonly #people = new LRUCache<string, Person>({
    ...REMEMBERED,
    updateAgeOnGet: true,
    ttlAutopurge: true,
    dispose: ({ caches }) => caches.clear(),
  });

  /** `connection` says where the database is. Nothing is opened, so it need name no account. */
  static async on(connection: string, mostConnections: number): Promise<RoleLogins> {
    return new RoleLogins(await readSettings(connection, process.env), mostConnections);
  }

  private constructor(
    private readonly settings: Settings,
    mostConnections: number,
  ) {
    this.#limit = new ConnectionLimit(mostConnections);
  }

  /** The servers that a password may be sent to without TLS. */
  get hostsWithoutTls(): string[] {
    if (!["disable", "allow", "prefer"].includes(this.settings.tls.mode)) return [];
    return this.settings.servers.filter(({ path }) => !path).map(({ host, hostaddr = host }) => hostaddr);
  }

  /** Always asks the server, and starts afresh, with the role's grants and settings as they now are. */
  async logIn(credentials: Credentials): Promise<Identity> {
    const person = this.#newPerson(credentials);
    const identity = await this.#checked(person, credentials);
    this.#people.set(keyOf(credentials), person);
    return identity;
  }

  /** For someone who has logged in, here or in another process. */
  async resume(credentials: Credentials): Promise<Identity> {
    const key = keyOf(credentials);
    const known = this.#people.get(key);
    const person = known ?? this.#newPerson(credentials);
    if (!known) this.#people.set(key, person);
    return this.#checked(person, credentials);
  }

  close(): Promise<void> {
    this.#people.clear();
    return this.#limit.close();
  }

  #checked(person: Person, credentials: Credentials): Promise<Identity> {
    const { user } = credentials;
    if (person.check && performance.now() < person.check.until) return person.check.identity;
    const identity = this.#checks(() => checkLogin(person.endpoint, user)).then(
      (defaults) => {
        if (person.defaults && person.defaults.tenant !== defaults.tenant) {
          person.check = undefined;
          return this.logIn(credentials);
        }
        person.defaults = defaults;
        person.check = { identity, until: performance.now() + RECHECK_MS };
        return { id: `role:${user}`, name: user, database: person.database, ...defaults };
      },
      (error: unknown) => {
        person.check = undefined;
        throw error;
      },
    ) as Promise<Identity>;
    person.check = { identity, until: Number.POSITIVE_INFINITY };
    return identity;
  }

  #newPerson(credentials: Credentials): Person {
    const endpoint = roleEndpoint(this.settings, credentials, this.#limit);
    const open: Endpoint["open"] = (signal) =>
      endpoint.open(signal).catch((cause: unknown) => {
        if (!isRefusal(cause)) throw cause;
        person.check = undefined;
        throw new ConnectionError("login_ended", "The database no longer accepts your login. Log in again.", { cause });
      });
    const database = databaseOn(sharingDriver({ ...endpoint, open }, this.#limit));
    const person: Person = { endpoint, database, caches: this.#caches.sibling() };
    useCaches(database, person.caches);
    return person;
  }
}

function keyOf({ user, password }: Credentials): string {
  return JSON.stringify([user, password]);
}
