import type { Preview } from "../../app/edit-review.js";
import { highlightSql } from "../../render/highlight.js";
import { renderChanges } from "../../render/preview.js";
import type { Screen } from "../../render/terminal.js";
import { localTime } from "../commands/sessions.js";
import type { Context } from "../context.js";
import { Interrupted } from "../failure.js";
import { clearStatus, print, prose, say, screenOf, showStatus, tell } from "../screen.js";

export interface EditFlags {
  yes?: boolean;
  dryRun?: boolean;
  propose?: boolean;
  /** A chat has commands of its own, and no flags. */
  inChat?: boolean;
}

type Notes = Pick<Preview, "warnings" | "modelWords">;

/** Shows a preview, and decides on it as the flags or the person at the terminal say. */
export class Review {
  /** Undefined until there has been something to show. */
  preview: Preview | undefined;
  #isApplying = false;

  constructor(
    private readonly context: Context,
    private readonly flags: EditFlags,
    private readonly kind: "edit" | "undo",
  ) {}

  confirm = async (preview: Preview): Promise<boolean> => {
    const { json, confirm } = this.context;
    const { yes, dryRun, propose } = this.flags;
    const ask = yes || dryRun || propose ? undefined : confirm;
    this.preview = preview;
    if (!json) print(this.#render(preview, screenOf()));
    // Nobody is asked about what they cannot see.
    if (ask && (json || !process.stdout.isTTY)) {
      clearStatus();
      process.stderr.write(`${this.#render(preview, screenOf(process.stderr))}\n`);
    }
    if (dryRun || propose) return !dryRun;
    this.#isApplying = ask ? await ask(this.#question(preview)) : !!yes && !preview.gaps;
    if (this.#isApplying) showStatus("Applying");
    return this.#isApplying;
  };

  /** Waits for the edit or the undo, and sees to it that an interruption says what became of it. */
  async watch<T>(work: Promise<T>): Promise<T> {
    // The process gives up on a server that does not answer a commit.
    const giveUp = (): void => {
      if (this.#isApplying)
        tell(`It is not known whether the ${this.kind} took effect: see pgtalk undo --list.`, "red");
    };
    process.once("exit", giveUp);
    try {
      return await work;
    } catch (error) {
      // Once the commit is sent the signal is ignored, so this came before it.
      const isInterrupted = error instanceof Interrupted && error.code === "interrupted";
      throw isInterrupted ? new Interrupted("interrupted", "Interrupted. Nothing was changed.") : error;
    } finally {
      process.off("exit", giveUp);
    }
  }

  /** Why a preview was not applied, if nobody was asked. */
  get excuse(): string | undefined {
    if (!this.preview) return undefined;
    if (this.flags.dryRun) return "This was a dry run.";
    if (this.context.confirm && !this.flags.yes) return undefined;
    if (this.preview.gaps) return "An edit with a write missing is applied only at a terminal, and never by --yes.";
    const command = this.preview.proposal ? "apply" : this.kind;
    return `There is no terminal to ask at: ${this.flags.inChat ? `use pgtalk ${command} --yes` : "give --yes"} to apply it.`;
  }

  /** For an edit that ended with nothing to preview. */
  printNotes(notes: Notes): void {
    for (const warning of notes.warnings) say(warning, "yellow");
    const quote = quoteOf(notes);
    if (quote) say(quote, "dim");
  }

  #question({ gaps, undoable }: Preview): string {
    if (this.kind === "undo") return "Undo it?";
    const lacks = [gaps && "a write missing", !undoable && "no undo"].filter(Boolean).join(" and ");
    return lacks ? `Apply this edit, with ${lacks}?` : "Apply this edit?";
  }

  #render(preview: Preview, screen: Screen): string {
    const { statements, changes, warnings, proposal } = preview;
    const headings = [
      proposal && originOf(proposal, statements),
      quoteOf(preview),
      this.kind === "undo" && "This takes back:",
    ];
    const heading = headings.filter(Boolean).join("\n");
    const blocks = [
      statements.map((sql) => highlightSql(statements.length > 1 ? sql.replace(/;?$/, ";") : sql, screen)).join("\n"),
      changes.length > 0 && renderChanges(changes, screen),
      warnings.map((text) => prose(`Warning: ${text}`, screen, "yellow")).join("\n"),
    ];
    return `${heading ? `${prose(heading, screen, "dim")}\n` : ""}${blocks.filter(Boolean).join("\n\n")}\n`;
  }
}

/** The reason for a script is in the comments that open it. */
function originOf({ proposedBy, at, instruction }: NonNullable<Preview["proposal"]>, [first = ""]: string[]): string {
  const reason = instruction
    .split(first)[0]
    ?.replace(/^begin;\s*$/im, "")
    .trim();
  return `Proposed by ${proposedBy} at ${localTime(at)}${reason ? `: ${reason}` : "."}`;
}

/** Where a write failed, or the model asks something, its words are among the warnings already. */
function quoteOf({ warnings, modelWords }: Notes): string | undefined {
  if (!modelWords || warnings.some((text) => text.startsWith("The model") && text.endsWith(modelWords)))
    return undefined;
  return `The model says: ${modelWords}`;
}
