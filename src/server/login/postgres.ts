import type { Identity } from "../../app/caller.js";
import { isRefusal, RoleLogins } from "../../app/role-logins.js";
import { PgtalkError, UsageError } from "../../errors.js";
import { isLoopback } from "../address.js";
import { RequestError } from "../failure.js";
import type { ServerOptions } from "../options.js";
import type { LoginMethod, LoginServices } from "./method.js";
import { unauthorized } from "./tokens.js";

const DEFAULT_CONNECTIONS = 20;

/** The same for every refusal, so that nobody learns which roles there are. */
const REFUSED = "The user name or the password is wrong, or that account may not log in here.";

/** A person is a role of the database, and PostgreSQL judges their password. */
export async function postgresLogin(options: ServerOptions, { tokens, attempts }: LoginServices): Promise<LoginMethod> {
  const { dbUrl, maxConnections = DEFAULT_CONNECTIONS, log } = options;
  if (dbUrl === undefined) {
    throw new UsageError("wrong_usage", "--login postgres needs a server with roles, not the demo. Give --db-url.");
  }
  const roles = await RoleLogins.on(dbUrl, maxConnections);
  const remote = roles.hostsWithoutTls.find((host) => !isLoopback(host));
  if (remote) log(`Warning: passwords may go to ${remote} without TLS. Add sslmode=verify-full to the connection.`);

  /** Undefined if the server refuses the login. What went wrong otherwise is for the operator, and not for a stranger. */
  const unlessRefused = (user: string, login: Promise<Identity>): Promise<Identity | undefined> =>
    login.catch((error: unknown) => {
      if (!(error instanceof PgtalkError)) throw error;
      // What was typed as a name may be a password. A refusal with no cause is pgtalk's own, of a role that exists.
      if (isRefusal(error)) return void (error.cause ?? log(`A login was refused. ${JSON.stringify(error.message)}`));
      log(`A login could not be checked. ${JSON.stringify(error.message.replace(`${user}@`, ""))}`);
      const message = "The database cannot be reached. Try again in a moment; the server's log has the reason.";
      throw new RequestError(503, "database_unavailable", message);
    });

  return {
    async logIn(user, password, address) {
      const run = (): Promise<Identity | undefined> => unlessRefused(user, roles.logIn({ user, password }));
      const identity = await attempts.make({ address, account: user, run });
      if (!identity) throw unauthorized("login_failed", REFUSED);
      return tokens.issue(identity, { password });
    },

    async identify(token) {
      const { name: user, password = "" } = token;
      const identity = await unlessRefused(user, roles.resume({ user, password }));
      if (identity) return identity;
      // Otherwise each request would try the old password again, and a role that got LOGIN back would revive it.
      await tokens.end(token);
      throw tokens.refusal("login_ended");
    },

    close: () => roles.close(),
  };
}
