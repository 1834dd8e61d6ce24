import { ConnectionError, messageOf } from "../../errors.js";

const LOGIN = ["login_failed", "Check the user and the password, and the server's pg_hba.conf."] as const;
const WAIT = ["server_unavailable", "Try again in a moment."] as const;

// By SQLSTATE, or by the system's name for the error.
const KNOWN: Record<string, readonly [code: string, advice: string]> = {
  "28000": LOGIN,
  "28P01": ["login_failed", "Check the user and the password."],
  "42501": ["login_failed", "Have the user granted CONNECT on the database."],
  "3D000": ["unknown_database", "Check the database's name."],
  "53300": WAIT,
  "57P03": WAIT,
  ENOTFOUND: ["unknown_host", "Check the host's name."],
  EAI_AGAIN: ["unknown_host", "Check the host's name, and the network."],
};

/** Why one try at connecting failed, with what to do about it. */
export function explainFailure(error: unknown): ConnectionError {
  if (error instanceof ConnectionError) return error;
  const { code = "", severity } = error as { code?: string; severity?: string };
  const message = messageOf(error);
  if (message.startsWith("Unknown authenticationOk message type")) {
    return new ConnectionError(
      "login_failed",
      "the server asks for Kerberos or SSPI. Use a password or a certificate.",
    );
  }
  const [ours, advice] =
    KNOWN[code] ??
    (severity
      ? ["login_failed", "Check the connection's settings."]
      : ["server_unreachable", "Check that the server is running, and its host and port."]);
  return new ConnectionError(ours, `${message}. ${advice}`, { cause: error });
}
