import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Identity } from "../../app/caller.js";
import { RequestError } from "../failure.js";
import type { EndedLogins, Issued } from "./ended.js";
import { seal, unseal } from "./seal.js";

/** What a kind of login keeps in its tokens: a role's password, or the role and settings that claims gave. */
type Rights = Pick<Identity, "role" | "settings"> & { password?: string };
export type Token = Issued & Rights;

const PROBLEMS = {
  login_required: "You are not logged in.",
  login_expired: "Your login has expired.",
  login_ended: "Your login was ended.",
};

interface TokenOptions {
  key: Uint8Array;
  lifeMs: number;
  ended: EndedLogins;
  /** What someone without a good token should do. */
  advice: string;
}

/** Issues tokens and reads them. A token holds all of its login, so any process that has the key can accept it. */
export class Tokens {
  /** Decrypting takes longer than a small query does. */
  readonly #opened = new LRUCache<string, Token>({ max: 2000, ttl: 60_000, ttlAutopurge: true });

  constructor(private readonly options: TokenOptions) {}

  issue({ id, name }: Identity, rights: Rights = {}): Promise<string> {
    const { key, lifeMs } = this.options;
    const [login, issuedAt] = [randomBytes(12).toString("base64url"), Date.now()];
    return seal({ ...rights, login, person: id, name, issuedAt, expiresAt: issuedAt + lifeMs } satisfies Token, key);
  }

  /** The token of an `Authorization` header. Throws a 401 unless it is good. */
  async read(header = ""): Promise<Token> {
    const token = this.#opened.get(header) ?? (await this.#open(header));
    if (token.expiresAt <= Date.now()) throw this.refusal("login_expired");
    if (await this.options.ended.has(token)) throw this.refusal("login_ended");
    return token;
  }

  /** Ends this login, or all of its person's. */
  end(token: Token, { everywhere = false } = {}): Promise<void> {
    const { ended } = this.options;
    return everywhere ? ended.endAll({ person: token.person }) : ended.endOne(token);
  }

  refusal(code: keyof typeof PROBLEMS): RequestError {
    return unauthorized(code, `${PROBLEMS[code]} ${this.options.advice}`);
  }

  async #open(header: string): Promise<Token> {
    const text = /^bearer +(\S+)$/i.exec(header)?.[1];
    const token = text && (await unseal<Token>(text, this.options.key));
    if (!token) throw this.refusal("login_required");
    this.#opened.set(header, token);
    return token;
  }
}

export function unauthorized(code: string, message: string): RequestError {
  return new RequestError(401, code, message, { "WWW-Authenticate": "Bearer" });
}
