import * as clack from "@clack/prompts";
import { connectedTo, withPassword } from "../app/database.js";
import { probeModel } from "../app/model.js";
import { type Config, configPath, readConfig, writeConfig } from "../config/file.js";
import { webAddress } from "../config/kinds.js";
import type { Settings } from "../config/settings.js";
import type { Layer } from "../config/table.js";
import { ConnectionError, messageOf, UsageError } from "../errors.js";
import { parseConnection, withoutPassword } from "../gateway/connection/connection-string.js";
import { type Context, contextOf, type Invocation, modelOptions } from "./context.js";
import { withDatabase } from "./database.js";
import { Interrupted } from "./failure.js";
import { clearStatus, prose, screenOf, showStatus } from "./screen.js";

type ModelChoice = Pick<Layer, "provider" | "model" | "baseUrl">;

/** For a first start with no database: gives the context of the demo, or of what the wizard has set up. */
export async function firstStart(invocation: Invocation): Promise<Context> {
  const options = [
    { value: "demo", label: "Try the demo shop" },
    { value: "wizard", label: "Connect to my database" },
  ];
  const choice = await answered(clack.select({ message: "No database is set up yet.", options }));
  if (choice === "wizard") return wizard(invocation);
  clack.outro(fitted("Next time, pgtalk --demo comes straight here, and pgtalk config sets up your own database."));
  return contextOf({ ...invocation, flags: { ...invocation.flags, demo: true } });
}

/** Asks for a database and a model, tests both, and saves them as the default connection. */
export async function wizard(invocation: Invocation): Promise<Context> {
  if (invocation.json || !process.stdin.isTTY || !process.stdout.isTTY) {
    throw new UsageError("needs_terminal", "The wizard needs a terminal. In a script, use pgtalk config set.");
  }
  const { connection: wanted, ...flags } = invocation.flags;
  // As the demo, so that what is tested takes nothing from the connection that is the default so far.
  const context = await contextOf({ ...invocation, flags: { ...flags, dbUrl: undefined, demo: true } });
  const { connections } = await readConfig();
  clack.intro("Set up pgtalk");
  const { dbUrl, plain } = await askDatabase(context, flags.dbUrl ?? connections.get(wanted ?? "")?.dbUrl);
  const saved = plain !== dbUrl && (await keepsPassword()) ? dbUrl : plain;
  const model = await askModel(context);
  const name = await askName(wanted ?? parseConnection(dbUrl).dbname ?? "default", plain, connections);

  const config = await readConfig();
  const { provider, model: _, baseUrl, api, ...kept } = config.connections.get(name) ?? {};
  config.connections.set(name, { ...kept, dbUrl: saved, ...model });
  config.general = { ...config.general, connection: name, demo: undefined };
  await writeConfig(config);
  if ((await contextOf({ ...invocation, flags: {} })).settings.connection !== name) {
    clack.log.warn(fitted(`The environment or .env names another database, and wins. Use --connection ${name}.`));
  }
  clack.outro(fitted(`Saved in ${configPath()}`));
  return contextOf({ ...invocation, flags: { ...flags, demo: undefined, connection: name, dbUrl } });
}

/** `plain` is the connection as it was typed, without a password. */
async function askDatabase(context: Context, known: string | undefined): Promise<{ dbUrl: string; plain: string }> {
  const message = "The database, as a URL or key=value pairs. Leave out the password";
  for (let last = known && withoutPassword(known); ; ) {
    let dbUrl = await askText(message, "postgresql://localhost:5432/postgres", last);
    let failure = await tryDatabase(context, dbUrl);
    if (!(failure instanceof UsageError)) last = withoutPassword(dbUrl);
    if (failure instanceof ConnectionError && failure.code === "password_required") {
      const password = await answered(clack.password({ message: "Password" }));
      dbUrl = withPassword(dbUrl, password);
      failure = await tryDatabase(context, dbUrl);
    }
    if (!failure) return { dbUrl, plain: last ?? "" };
    clack.log.error(fitted(messageOf(failure)));
  }
}

/** Gives the failure, if there is one. */
async function tryDatabase(context: Context, dbUrl: string): Promise<unknown> {
  try {
    const label = await withDatabase(under(context, { dbUrl, demo: false }), async (open) => connectedTo(open));
    clearStatus();
    clack.log.success(fitted(`Connected to ${label}.`));
    return undefined;
  } catch (error) {
    clearStatus();
    context.signal.throwIfAborted();
    return error;
  }
}

function keepsPassword(): Promise<boolean> {
  const message = "Keep the password in the config file, which only you can read? If not, use ~/.pgpass or PGPASSWORD";
  return answered(clack.confirm({ message, initialValue: false }));
}

async function askModel(context: Context): Promise<ModelChoice> {
  for (;;) {
    const choice = await chooseModel();
    const replaced = choice.provider ? { model: undefined, baseUrl: undefined, ...choice } : {};
    showStatus("Trying the model");
    try {
      const { ready, text } = await probeModel(modelOptions(under(context, replaced))).finally(clearStatus);
      clack.log[ready ? "success" : "info"](fitted(text));
      return choice;
    } catch (error) {
      context.signal.throwIfAborted();
      clack.log.error(fitted(messageOf(error)));
      if (await answered(clack.confirm({ message: "Keep this model all the same?", initialValue: false })))
        return choice;
    }
  }
}

async function chooseModel(): Promise<ModelChoice> {
  const kind = await answered(
    clack.select<Layer["provider"] | "server" | "any">({
      message: "The model",
      options: [
        { value: "any", label: "Whichever is there", hint: "an API key, else Ollama, else the built-in model" },
        { value: "openai", label: "OpenAI", hint: "needs OPENAI_API_KEY" },
        { value: "anthropic", label: "Anthropic", hint: "needs ANTHROPIC_API_KEY" },
        { value: "ollama", label: "Ollama" },
        { value: "local", label: "Built in", hint: "small; runs on this computer" },
        { value: "server", label: "An OpenAI-compatible server" },
      ],
    }),
  );
  if (kind !== "server") return kind === "any" ? {} : { provider: kind };
  const validate = (text = ""): string | undefined =>
    webAddress.read(text) ? undefined : `It must be ${webAddress.expects}.`;
  const baseUrl = await answered(
    clack.text({ message: "Its address", placeholder: "http://localhost:8080/v1", validate }),
  );
  const model = await askText("The model's name, if the server has several", "");
  return { provider: "openai", baseUrl: baseUrl.trim(), model: model || undefined };
}

/** Two servers often have a database of one name, so another's connection is not replaced unasked. */
async function askName(suggested: string, plain: string, connections: Config["connections"]): Promise<string> {
  for (;;) {
    const name = (await askText("A name for this connection", suggested)).normalize();
    const other = withoutPassword(connections.get(name)?.dbUrl ?? plain);
    if (other === plain) return name;
    const message = fitted(`"${name}" is ${other} now. Replace it?`);
    if (await answered(clack.confirm({ message, initialValue: false }))) return name;
  }
}

/** `initialValue` is there to be edited, while `fallback` stands for an empty reply. */
async function askText(message: string, fallback: string, initialValue?: string): Promise<string> {
  const reply = await answered(clack.text({ message, placeholder: fallback, defaultValue: fallback, initialValue }));
  return reply.trim() || fallback;
}

async function answered<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const reply = await prompt;
  if (clack.isCancel(reply)) throw new Interrupted();
  return reply as Exclude<T, symbol>;
}

function under(context: Context, settings: Partial<Settings>): Context {
  // The wizard asks for a password itself, as it may save it.
  return { ...context, askPassword: undefined, settings: { ...context.settings, ...settings } };
}

/** Safe lines that fit beside the wizard's margin. */
function fitted(text: string): string {
  const screen = screenOf();
  return prose(text, { ...screen, width: screen.width - 4 });
}
