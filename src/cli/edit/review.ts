import type { Confirm, Preview } from "../../edit/preview.js";
import { highlightSql } from "../../render/highlight.js";
import { renderChanges } from "../../render/preview.js";
import type { Screen } from "../../render/terminal.js";
import type { Context } from "../context.js";
import { clearStatus, print, prose, screenOf, showStatus } from "../screen.js";

export interface EditFlags {
  yes?: boolean;
  dryRun?: boolean;
  /** A chat has commands of its own, and no flags. */
  inChat?: boolean;
}

/** Shows a preview, and decides on it as the flags or the person at the terminal say. */
export class Review {
  /** Undefined until there has been something to show. */
  preview: Preview | undefined;

  constructor(
    private readonly context: Context,
    private readonly flags: EditFlags,
    private readonly kind: "edit" | "undo",
  ) {}

  confirm: Confirm = async (preview) => {
    const { json, confirm } = this.context;
    const { yes, dryRun } = this.flags;
    const ask = yes || dryRun ? undefined : confirm;
    this.preview = preview;
    if (!json) print(this.#render(preview, screenOf()));
    // Nobody is asked about what they cannot see.
    if (ask && (json || !process.stdout.isTTY)) {
      clearStatus();
      process.stderr.write(`${this.#render(preview, screenOf(process.stderr))}\n`);
    }
    const question = preview.undoable ? "Apply this edit?" : "Apply this edit, with no undo?";
    const agreed = ask ? await ask(this.kind === "undo" ? "Undo it?" : question) : !!yes && !dryRun;
    if (agreed) showStatus("Applying");
    return agreed;
  };

  /** Why a preview was not applied, if nobody was asked. */
  get excuse(): string | undefined {
    if (!this.preview) return undefined;
    if (this.flags.dryRun) return "This was a dry run.";
    const how = this.flags.inChat ? `use pgtalk ${this.kind} --yes` : "give --yes";
    return this.context.confirm ? undefined : `There is no terminal to ask at: ${how} to apply it.`;
  }

  #render({ statements, changes, warnings }: Preview, screen: Screen): string {
    const blocks = [
      this.kind === "undo" && prose("This takes back:", screen, "dim"),
      `${statements.map((sql) => highlightSql(sql, screen)).join("\n")}\n`,
      changes.length > 0 && `${renderChanges(changes, screen)}\n`,
      warnings.length > 0 && `${warnings.map((text) => prose(`Warning: ${text}`, screen, "yellow")).join("\n")}\n`,
    ];
    return blocks.filter(Boolean).join("\n");
  }
}
