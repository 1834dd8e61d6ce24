import type { Identity } from "../../app/caller.js";
import type { Api } from "../api.js";
import type { Attempts } from "./attempts.js";
import type { Token, Tokens } from "./tokens.js";

/** What every kind of login is given. */
export interface LoginServices {
  tokens: Tokens;
  attempts: Attempts;
  /** For sealing anything but a token. */
  key: Uint8Array;
}

/** What differs between the kinds of login. */
export interface LoginMethod {
  /** Declares the routes by which a person gets a token. */
  routes?(api: Api): void;
  /** Who holds a good token, where the token alone does not say. */
  identify?(token: Token): Promise<Identity>;
  /** Gives a token for a user's name and password. */
  logIn?(user: string, password: string, address: string): Promise<string>;
  close?(): Promise<void>;
}
