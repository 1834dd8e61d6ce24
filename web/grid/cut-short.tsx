import type { VNode } from "preact";
import { counted } from "../ui/format.js";
import { Icon } from "../ui/icon.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { Failure } from "../ui/states.js";
import { useAction } from "../ui/use-action.js";

interface CutShortProps {
  count: number;
  isSorted: boolean;
  isFiltered: boolean;
  /** One for each format. */
  downloads: MenuItem[];
  downloading: boolean;
  onLoadMore: (() => Promise<void>) | undefined;
}

/** Says that a result has more rows than were loaded, and offers the ways to them. */
export function CutShort({ count, isSorted, isFiltered, downloads, downloading, onLoadMore }: CutShortProps): VNode {
  const more = useAction(() => onLoadMore?.());
  const items: MenuItem[] = [
    ...(onLoadMore ? [{ label: "Show more rows here", icon: "arrow-down" as const, onSelect: more.run }] : []),
    ...downloads.map((item) => ({ ...item, label: `Download all as ${item.label}` })),
  ];
  const done = [isSorted && "sorted", isFiltered && "searched"].filter(Boolean).join(" and ");
  return (
    <>
      {more.error && <Failure error={more.error} />}
      <div class="result-note result-cut">
        <Icon name="warning" />
        <p>
          Cut short after {counted(count, "row")}: the result has more.{" "}
          <strong role="status">{done && `Only the loaded rows are ${done}.`}</strong>
        </p>
        {items.length > 0 && (
          <Menu
            label="Get the rest"
            text="Get the rest"
            variant="secondary"
            size="small"
            busy={downloading || more.busy}
            items={items}
          />
        )}
      </div>
    </>
  );
}
