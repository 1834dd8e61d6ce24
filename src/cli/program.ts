import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { FLAGS } from "../config/table.js";
import { UsageError } from "../errors.js";
import { type Context, contextOf, type Invocation } from "./context.js";
import { causeOf, reportFailure } from "./failure.js";
import { clearStatus } from "./screen.js";

/** A command's work. It may give an exit status, which is otherwise 0. */
type Work<Given> = (given: Given) => Promise<unknown>;

/** Declares every command. Each imports its module only when it runs, so that none pays for another's start. */
export function buildProgram(start: (work: Work<Invocation>) => Promise<void>): Command {
  const run = (work: Work<Context>): Promise<void> => start(async (invocation) => work(await contextOf(invocation)));
  const program = new Command("pgtalk")
    .description("Talk to PostgreSQL in plain language. With no command, pgtalk opens a chat.")
    .version(createRequire(import.meta.url)("#package.json").version)
    .option("--json", "print one JSON object")
    .option("--attach <file>", "read a .csv or .xlsx file as a table (repeatable)", collect)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError() {} })
    .exitOverride();
  for (const { syntax, help, repeatable } of FLAGS) {
    if (repeatable) program.option(syntax, help, collect);
    else program.option(syntax, help);
  }

  program
    .command("chat")
    .description("converse; resumes the last session on this database")
    .action(() => start(async (invocation) => (await import("./chat/chat.js")).chat(invocation)));
  program
    .command("ask <question...>")
    .description("answer one question, and show the SQL that ran")
    .option("--output <file>", "also write it to a .html, .md, .csv, .json or .xlsx file")
    .action((words, flags) => run(async (context) => (await import("./commands/ask.js")).ask(context, words, flags)));
  program
    .command("edit <instruction...>")
    .description("change data: preview, confirm, apply")
    .option("--yes", "apply without asking")
    .option("--dry-run", "preview, and apply nothing")
    .option("--propose", "preview, and store it for pgtalk apply")
    .action((words, flags) => run(async (context) => (await import("./edit/edit.js")).edit(context, words, flags)));
  const proposed = () => import("./edit/proposals.js");
  program
    .command("apply <id>")
    .description("preview a proposal again, and apply it once")
    .option("--yes", "apply without asking")
    .option("--dry-run", "preview, and apply nothing")
    .action((id, flags) => run(async (context) => (await proposed()).apply(context, id, flags)));
  const proposals = program.command("proposals").description("list or withdraw proposed edits");
  proposals
    .command("list", { isDefault: true })
    .description("list the proposals on this database")
    .action(() => run(async (context) => (await proposed()).list(context)));
  proposals
    .command("withdraw <id>")
    .description("close a proposal, so that nobody can apply it")
    .action((id) => run(async (context) => (await proposed()).withdraw(context, id)));
  program
    .command("undo [id]")
    .description("take back your last edit, or the one with this id")
    .option("--yes", "undo without asking")
    .option("--list", "list the edits on this database")
    .option("--sql", "print the statements that would take it back, and change nothing")
    .action((id, flags) => run(async (context) => (await import("./edit/undo.js")).undo(context, id, flags)));
  program
    .command("sql <statement...>")
    .description('run one statement, with no model; "-" reads it from stdin')
    .option("--write", "let it change data; a script of statements is one edit")
    .option("--output <file>", 'write every row to a .csv, .json or .xlsx file instead; "-" is CSV on stdout')
    .option("--yes", "with --write, apply without asking")
    .option("--dry-run", "with --write, preview, and apply nothing")
    .option("--propose", "with --write, preview, and store it for pgtalk apply")
    .action((words, flags) => run(async (context) => (await import("./commands/sql.js")).sql(context, words, flags)));
  program
    .command("schema")
    .description("print the schema as a model is shown it")
    .option("--for <question>", "the tables for this question, the most relevant first")
    .action((flags) => run(async (context) => (await import("./commands/schema.js")).schema(context, flags)));
  program
    .command("tune [statement...]")
    .description('say why it is slow, and advise indexes; "-" reads a script; with none, takes the heaviest statements')
    .option("--measure", "build the indexes on temporary copies, and time them")
    .option("--max-copy <size>", "with --measure, sample tables past this (default 1GB)")
    .action((words, flags) => run(async (context) => (await import("./commands/tune.js")).tune(context, words, flags)));
  program
    .command("eval <folder>")
    .description("score a model on a set of questions with known answers")
    .option("--limit <n>", "ask only this many, spread evenly")
    .option("--databases <names>", "ask only those in these NAME.jsonl files, parted by commas")
    .option("--baseline", "score a plain prompt instead: the DDL and the question, one try")
    .option("--no-wording", "spare a model without tools the call that words its answer")
    .option("--restart", "start afresh, rather than go on with an interrupted run")
    .action((folder, flags) =>
      run(async (context) => (await import("./commands/eval.js")).evalSet(context, folder, flags)),
    );
  program
    .command("health")
    .description("look for faults in the database, and print the SQL that fixes each")
    .option("--all", "list every finding, rather than five of each kind")
    .option("--fail-on <severity>", "exit with 1 on a finding this grave: critical, warning or info")
    .option("--unused-days <n>", "call an index unused after this many days without a scan (default: 14)")
    .action((flags) => run(async (context) => (await import("./commands/health.js")).health(context, flags)));
  program
    .command("doctor")
    .description("check the settings, the database, the model and the notes")
    .action(() => start(async (invocation) => (await import("./commands/doctor.js")).doctor(invocation)));
  program
    .command("mcp")
    .description("serve the read tools to an MCP client, over stdio")
    .action(() => run(async (context) => (await import("./commands/mcp.js")).mcp(context, program.version() ?? "")));
  program
    .command("serve")
    .description("serve the web app and the HTTP API")
    .option("--host <address>", "listen on this address (default: 127.0.0.1)")
    .option("--port <n>", "listen on this port; 0 takes a free one (default: 7432)")
    .option("--login <kind>", "who gets in: token, postgres or oidc (default: token)")
    .option("--allow-edits", "let people propose, apply and undo edits")
    .option("--approval", "someone other than its author must apply an edit")
    .option("--public-url <url>", "the address that people open, behind a proxy")
    .option("--proxies <n>", "trust X-Forwarded-For from this many proxies (default: 0)")
    .option("--login-life <time>", "how long a login lasts (default: 12h, or 30d for a token)")
    .option("--max-connections <n>", "with --login postgres, for everyone's statements (default: 20)")
    .option("--oidc-issuer <url>", "the OpenID provider")
    .option("--oidc-client-id <id>", "pgtalk's id there; its secret goes in PGTALK_OIDC_CLIENT_SECRET")
    .option("--oidc-scope <list>", "the scopes to ask for, besides openid (default: profile,email)")
    .option("--oidc-role <role:claim=value>", "give this role to whoever has that claim (repeatable)", collect)
    .option("--oidc-set <name=claim>", "set this for a person's statements, from that claim (repeatable)", collect)
    .action((flags) =>
      start(async (invocation) =>
        (await import("./commands/serve.js")).serve(invocation, flags, program.version() ?? ""),
      ),
    );
  program
    .command("logout [name]")
    .description("end a person's logins to pgtalk serve")
    .option("--all", "end everyone's")
    .action((name, flags) =>
      run(async (context) => (await import("./commands/logout.js")).logout(context, name, flags)),
    );

  const reporting = () => import("./commands/report.js");
  const report = program.command("report").description("save, list, run or delete the team's reports");
  report
    .command("list", { isDefault: true })
    .description("list the reports on this database")
    .action(() => run(async (context) => (await reporting()).list(context)));
  report
    .command("save <name> [statement...]")
    .description("save a read with :name parameters; with none, the SQL of the last answer in a chat")
    .option("--description <text>", "say what it is for")
    .option("--param <name=value>", "a parameter's default (repeatable)", collect)
    .option("--null <name>", "a parameter whose default is NULL (repeatable)", collect)
    .option("--replace", "replace the report that has this name")
    .action((name, words, flags) => run(async (context) => (await reporting()).save(context, name, words, flags)));
  report
    .command("run <name>")
    .description("run a report, with no model")
    .option("--param <name=value>", "a parameter's value (repeatable)", collect)
    .option("--null <name>", "a parameter that is NULL (repeatable)", collect)
    .option("--output <file>", 'write every row to a .csv, .json or .xlsx file instead; "-" is CSV on stdout')
    .action((name, flags) => run(async (context) => (await reporting()).run(context, name, flags)));
  report
    .command("show <name>")
    .description("print a report's parameters and SQL")
    .action((name) => run(async (context) => (await reporting()).show(context, name)));
  report
    .command("delete <name>")
    .description("delete a report")
    .action((name) => run(async (context) => (await reporting()).remove(context, name)));

  const stored = () => import("./commands/sessions.js");
  const sessions = program.command("sessions").description("list, show, delete or export saved chats");
  sessions
    .command("list", { isDefault: true })
    .description("list the sessions on this database")
    .option("--all", "on every database")
    .action((flags) => run(async (context) => (await stored()).list(context, flags)));
  sessions
    .command("show <name>")
    .description("print a session's turns")
    .action((name) => run(async (context) => (await stored()).show(context, name)));
  sessions
    .command("delete <name>")
    .description("delete a session")
    .action((name) => run(async (context) => (await stored()).remove(context, name)));
  sessions
    .command("export <name>")
    .description("print a session as Markdown")
    .option("--output <file>", "write it to a .html, .md, .csv, .json or .xlsx file instead")
    .action((name, flags) => run(async (context) => (await stored()).exportSession(context, name, flags)));

  const settings = () => import("./commands/config.js");
  const config = program.command("config").description("set pgtalk up, or read and change the config file");
  config
    .command("wizard", { isDefault: true })
    .description("name a database and a model, test both and save them")
    .action(() => start(async (invocation) => (await import("./wizard.js")).wizard(invocation)));
  config
    .command("get [key]")
    .description("print a value of the config file, or all of them")
    .action((key) => start(async (invocation) => (await settings()).get(invocation, key)));
  config
    .command("set <key> <value...>")
    .description("set KEY or connections.NAME.KEY")
    .action((key, words) => start(async (invocation) => (await settings()).set(invocation, key, words)));
  config
    .command("unset <key>")
    .description("remove a value, or the whole of connections.NAME")
    .action((key) => start(async (invocation) => (await settings()).unset(invocation, key)));
  config
    .command("path")
    .description("print where the config file is")
    .action(() => start(async (invocation) => (await settings()).path(invocation)));
  return program;
}

/** For a flag that may be repeated. */
function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Runs a command line, and gives its exit status. */
export async function runProgram(argv: string[], signal: AbortSignal): Promise<number> {
  let status = 0;
  const program = buildProgram(async (work) => {
    const flags = program.opts();
    const outcome = await work({ flags, json: !!flags.json, attachments: flags.attach ?? [], signal });
    if (typeof outcome === "number") status = outcome;
  });
  try {
    await program.parseAsync(arranged(argv, program), { from: "user" });
    return status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    const failure = error instanceof CommanderError ? wrongUsage(error) : error;
    return reportFailure(causeOf(failure, signal), argv.includes("--json"));
  } finally {
    clearStatus();
  }
}

/** The words as commander needs them: the command first, so that its own flags too may be written before it. */
function arranged(argv: string[], program: Command): string[] {
  // A statement may begin with a -- comment. No flag's name holds a space, so one in front marks it as an operand.
  const words = argv.map((word) => (/^-[^=]*\s/.test(word) ? ` ${word}` : word));
  const options = [program, ...program.commands]
    .flatMap((group) => [group, ...group.commands])
    .flatMap((command) => command.options);
  const takesValue = (word = ""): boolean => options.some((o) => o.required && [o.long, o.short].includes(word));
  let at = 0;
  while (words[at]?.startsWith("-")) at += takesValue(words[at]) ? 2 : 1;
  if (at >= words.length) return words.some((word) => /^(-h|--help)$/.test(word)) ? words : ["chat", ...words];
  const group = program.commands.find((command) => command.name() === words[at]);
  const length = group?.commands.some((command) => command.name() === words[at + 1]) ? 2 : 1;
  if (group?.commands.length && length === 1 && /^(?!help$)[^-]/.test(words[at + 1] ?? "")) {
    const names = group.commands.map((command) => command.name()).join(", ");
    throw new UsageError("wrong_usage", `pgtalk ${group.name()} has no such command. It has: ${names}.`);
  }
  return [...words.splice(at, length), ...words];
}

/** Commander quotes what it did not understand, which may be a connection string with its password. */
function wrongUsage({ code, message }: CommanderError): UsageError {
  const problem = code === "commander.help" ? "a command is missing" : message.replace(/^error: /, "");
  const [first = "", ...suggestion] = problem.replace(/'([^=:]*[=:]).*'/s, "'$1…'").split("\n");
  const sentence = `${first.charAt(0).toUpperCase()}${first.slice(1).replace(/\.?$/, ".")}`;
  const advice = code === "commander.unknownCommand" ? 'To ask a question, use pgtalk ask "…".' : "See pgtalk --help.";
  return new UsageError("wrong_usage", [sentence, ...suggestion, advice].join(" "));
}
