import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { loadSettings } from "../config/settings.js";
import { FLAGS } from "../config/table.js";
import { UsageError } from "../errors.js";
import { terminalConfirm } from "./confirm.js";
import type { Context } from "./context.js";
import { reportFailure } from "./failure.js";
import { progress } from "./progress.js";
import { clearStatus } from "./screen.js";

/** A command's work. It may give an exit status, which is otherwise 0. */
type Work = (context: Context) => Promise<unknown>;

/** Declares every command. Each imports its module only when it runs, so that none pays for another's start. */
export function buildProgram(run: (work: Work) => Promise<void>): Command {
  const program = new Command("pgtalk")
    .description("Talk to PostgreSQL in plain language. With no command, pgtalk opens a chat.")
    .version(createRequire(import.meta.url)("../../package.json").version)
    .option("--json", "print one JSON object")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError() {} })
    .exitOverride();
  for (const { syntax, help, repeatable } of FLAGS) {
    if (repeatable) program.option(syntax, help, (value, earlier: string[] = []) => [...earlier, value]);
    else program.option(syntax, help);
  }

  program
    .command("ask <question...>")
    .description("answer one question, and show the SQL that ran")
    .option("--output <file>", "also write it to a .html, .md, .csv or .json file")
    .action((words, flags) => run(async (context) => (await import("./commands/ask.js")).ask(context, words, flags)));
  program
    .command("edit <instruction...>")
    .description("change data: preview, confirm, apply")
    .option("--yes", "apply without asking")
    .option("--dry-run", "preview, and apply nothing");
  program
    .command("undo [id]")
    .description("take back the last edit, or the one with this id")
    .option("--yes", "undo without asking")
    .option("--list", "list the edits that can be undone");
  program
    .command("sql <statement...>")
    .description('run one statement, with no model; "-" reads it from stdin')
    .option("--write", "let it change data, as an edit does")
    .option("--yes", "with --write, apply without asking")
    .option("--dry-run", "with --write, preview, and apply nothing")
    .action((words) => run(async (context) => (await import("./commands/sql.js")).sql(context, words)));
  program
    .command("schema")
    .description("print the schema as a model is shown it")
    .option("--for <question>", "the tables for this question, the most relevant first")
    .action((flags) => run(async (context) => (await import("./commands/schema.js")).schema(context, flags)));
  return program;
}

/** Runs a command line, and gives its exit status. */
export async function runProgram(argv: string[], signal: AbortSignal): Promise<number> {
  let status = 0;
  const program = buildProgram(async (work) => {
    const flags = program.opts();
    const settings = await loadSettings(flags);
    const onEvent = progress(settings.showToolCalls);
    const outcome = await work({ settings, json: !!flags.json, signal, onEvent, confirm: terminalConfirm(signal) });
    if (typeof outcome === "number") status = outcome;
  });
  try {
    // A statement may begin with a -- comment. No flag's name holds a space, so one in front marks it as an operand.
    await program.parseAsync(
      argv.map((word) => (/^-[^=]*\s/.test(word) ? ` ${word}` : word)),
      { from: "user" },
    );
    return status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    const failure = error instanceof CommanderError ? wrongUsage(error) : error;
    return reportFailure(signal.aborted ? signal.reason : failure, argv.includes("--json"));
  } finally {
    clearStatus();
  }
}

/** Commander quotes what it did not understand, which may be a connection string with its password. */
function wrongUsage({ code, message }: CommanderError): UsageError {
  const problem = code === "commander.help" ? "a command is missing" : message.replace(/^error: /, "");
  const [first = "", ...suggestion] = problem.replace(/'([^=:]*[=:]).*'/s, "'$1…'").split("\n");
  const sentence = `${first.charAt(0).toUpperCase()}${first.slice(1).replace(/\.?$/, ".")}`;
  return new UsageError("wrong_usage", [sentence, ...suggestion, "See pgtalk --help."].join(" "));
}
