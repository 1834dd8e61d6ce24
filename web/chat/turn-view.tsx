import "./turn.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Badge } from "../ui/badge.js";
import { lazy } from "../ui/lazy.js";
import { Notes } from "../ui/notice.js";
import { SqlBlock } from "../ui/sql-block.js";
import { Tabs } from "../ui/tabs.js";
import { Markdown } from "./markdown.js";
import { QueryView } from "./query-view.js";
import { PastSteps } from "./steps.js";
import type { Turn } from "./turn.js";

const ProposalCard = lazy(() => import("../edits/proposal-card.js").then((module) => module.ProposalCard));

interface TurnViewProps {
  turn: Turn;
  session: string;
  onEditSql: (sql: string) => void;
}

export function TurnView({ turn, session, onEditSql }: TurnViewProps): VNode {
  const { kind, question, answer, results, warnings, proposalId, progress } = turn;
  return (
    <article class="turn">
      <Asked text={question} isSql={kind === "sql"} isChange={kind === "edit"} />
      <PastSteps {...progress} />
      <Notes tone="info" notes={progress.notices} />
      {proposalId ? (
        // The card tells how the proposal stands now, and the turn only how it stood then.
        <ProposalCard id={proposalId} />
      ) : (
        <>
          {answer && <Markdown text={answer} results={results} />}
          {kind === "edit" ? (
            <Notes tone="info" notes={warnings} />
          ) : (
            <Notes tone="warning" title="Check before you rely on this" notes={warnings} />
          )}
          <Queries {...{ turn, session, onEditSql }} />
        </>
      )}
    </article>
  );
}

/** What the person sent. It is the heading of its turn, so that a screen reader can jump from one to the next. */
export function Asked({ text, isSql, isChange }: { text: string; isSql: boolean; isChange: boolean }): VNode {
  if (isSql) {
    return (
      <div class="asked-sql">
        <h2 class="visually-hidden">Your SQL</h2>
        <SqlBlock sql={text} />
      </div>
    );
  }
  return (
    <div class="asked">
      {isChange && (
        <Badge tone="warning" icon="edit">
          Change
        </Badge>
      )}
      <h2 dir="auto">{text}</h2>
    </div>
  );
}

/** The answer rests on the last query, so that one shows first. */
function Queries({ turn, session, onEditSql }: TurnViewProps): VNode | null {
  const { kind, question, queries, results, tookMs } = turn;
  const last = results.length - 1;
  const [at, setAt] = useState(last);
  const [sql, result] = [queries[at], results[at]];
  if (sql === undefined || !result) return null;
  const asked = kind === "sql" ? undefined : question;
  const view = <QueryView key={at} {...{ sql, result, session, tookMs }} question={asked} onEdit={onEditSql} />;
  if (last === 0) return view;
  const tabs = results.map((_, index) => ({ id: String(index), label: `Query ${index + 1}` }));
  return (
    <Tabs label="Queries behind this answer" tabs={tabs} selected={String(at)} onSelect={(id) => setAt(Number(id))}>
      {view}
    </Tabs>
  );
}
