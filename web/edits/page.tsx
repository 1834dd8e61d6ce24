import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useMe } from "../me.js";
import type { PageProps } from "../pages.js";
import { navigate, useAddress } from "../router.js";
import { LinkButton } from "../ui/button.js";
import { Page } from "../ui/page.js";
import { Empty } from "../ui/states.js";
import { Tabs } from "../ui/tabs.js";
import { EditCard } from "./edit-card.js";
import { HistoryList, RejectedList, WaitingList } from "./lists.js";
import { ProposalCard } from "./proposal-card.js";
import { ProposeForm } from "./propose-form.js";
import { recount } from "./waiting-count.js";

const TABS = [
  { id: "waiting", label: "Waiting", List: WaitingList },
  { id: "history", label: "History", List: HistoryList },
  { id: "rejected", label: "Rejected", List: RejectedList },
] as const;
const BACK = { href: "/edits", label: "Edits" };

/** /edits, /edits/new, /edits/proposals/ID and /edits/ID. */
export function EditsPage({ rest: [first, second] }: PageProps): VNode {
  if (!useMe().allowEdits) {
    return (
      <Page title="Edits">
        <Empty icon="lock" title="This server only reads">
          Whoever runs it can allow changes by starting it with <code>--allow-edits</code>.
        </Empty>
      </Page>
    );
  }
  if (first === undefined || (first === "proposals" && !second)) return <Overview />;
  if (first === "new") {
    return (
      <Page
        title="Propose a change"
        description="You will see every row that it would change before anything happens."
        back={BACK}
      >
        <ProposeForm />
      </Page>
    );
  }
  return first === "proposals" && second ? (
    <Page title="Proposed change" back={BACK}>
      <ProposalCard key={second} id={second} isPage />
    </Page>
  ) : (
    <Page title="Applied change" back={{ href: "/edits?tab=history", label: "History" }}>
      <EditCard key={first} id={first} />
    </Page>
  );
}

function Overview(): VNode {
  const wanted = useAddress().query.get("tab");
  const { id, List } = TABS.find((tab) => tab.id === wanted) ?? TABS[0];
  const description = useMe().approval
    ? "It takes two people to apply a change, and two to undo it."
    : "Each change is previewed before it is applied, and goes on the record.";
  const propose = (
    <LinkButton href="/edits/new" variant="primary" icon="plus">
      Propose a change
    </LinkButton>
  );
  useEffect(recount, []);
  return (
    <Page title="Edits" description={description} actions={propose}>
      <Tabs
        label="Edits"
        tabs={[...TABS]}
        selected={id}
        onSelect={(tab) => navigate(`/edits?tab=${tab}`, { replace: true })}
      >
        <List />
      </Tabs>
    </Page>
  );
}
