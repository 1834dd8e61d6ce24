import "./edits.css";
import type { ComponentChildren, VNode } from "preact";
import type { Actor, EditSummary, ProposalSummary } from "../../src/server/edit-replies.js";
import { Badge } from "../ui/badge.js";
import { Disclosure } from "../ui/disclosure.js";
import { NotFound } from "../ui/not-found.js";
import { Notice } from "../ui/notice.js";
import { SqlBlock } from "../ui/sql-block.js";
import { RelativeTime } from "../ui/time.js";

// What a proposal and an edit are both shown with.

type Described = Pick<EditSummary, "instruction" | "statements" | "summary" | "withheld">;

const STATES = {
  waiting: { tone: "accent", label: "Waiting" },
  applied: { tone: "success", label: "Applied" },
  rejected: { tone: "danger", label: "Rejected" },
  withdrawn: { tone: "neutral", label: "Withdrawn" },
  undone: { tone: "neutral", label: "Undone" },
  "undo requested": { tone: "warning", label: "Undo requested" },
  "not applied": { tone: "neutral", label: "Not applied" },
  unknown: { tone: "warning", label: "In progress" },
} as const;

export function StateBadge({
  state,
}: {
  state: ProposalSummary["state"] | EditSummary["state"] | "undo requested";
}): VNode {
  return <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>;
}

function nameOf({ name, isYou }: Actor): string {
  return isYou ? `${name} (you)` : name;
}

/** "Applied by analyst, 5 minutes ago". */
export function Attribution({ did, by, at }: { did: string; by: Actor; at?: string | undefined }): VNode {
  return (
    <span>
      {did} by{" "}
      <span class="edit-name" title={by.role && `As the role ${by.role}`}>
        {nameOf(by)}
      </span>
      {at && ", "}
      {at && <RelativeTime at={at} />}
    </span>
  );
}

/** The words that it was asked for in. For SQL, that is its opening comment, if it has one. */
export function wordsOf({ instruction, statements }: Described): string | undefined {
  const comment = /^--\s*(.+)/.exec(instruction)?.[1];
  const isSql = statements.some((statement) => instruction.includes(statement.replace(/;\s*$/, "").trim()));
  return comment ?? (isSql ? undefined : instruction || undefined);
}

export function Statements({ statements }: Described): VNode | null {
  if (statements.length === 0) return null;
  const sql = statements.map((statement) => statement.trim().replace(/;$/, "")).join(";\n");
  return (
    <Disclosure label="SQL">
      <SqlBlock sql={sql} />
    </Disclosure>
  );
}

export function Withheld({ withheld }: Described): VNode | null {
  return withheld ? <Notice title="Some of this is withheld">{withheld}</Notice> : null;
}

export function NoSuchChange(): VNode {
  return (
    <NotFound icon="edit" title="There is no such change" next={{ href: "/edits", label: "All edits" }}>
      The link may be wrong, or it concerns data that you may not read.
    </NotFound>
  );
}

export function Quoted({ children }: { children: ComponentChildren }): VNode {
  return <blockquote class="edit-quote">{children}</blockquote>;
}
