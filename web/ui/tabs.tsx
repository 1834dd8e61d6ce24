import "./tabs.css";
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { Icon, type IconName } from "./icon.js";
import { indexAfterKey } from "./roving.js";

interface TabsProps<Id extends string> {
  label: string;
  tabs: { id: Id; label: ComponentChildren; icon?: IconName }[];
  selected: Id;
  onSelect: (id: Id) => void;
  /** Shown at the end of the row of tabs. */
  actions?: ComponentChildren;
  /** The panel of the selected tab. */
  children: ComponentChildren;
}

export function Tabs<Id extends string>({ label, tabs, selected, onSelect, actions, children }: TabsProps<Id>): VNode {
  const prefix = useId();
  const at = tabs.findIndex(({ id }) => id === selected);
  const onKeyDown = (event: KeyboardEvent): void => {
    const next = indexAfterKey(event, at, tabs.length, "horizontal");
    const tab = next === undefined ? undefined : tabs[next];
    if (!tab) return;
    onSelect(tab.id);
    document.getElementById(`${prefix}-${next}`)?.focus();
  };
  return (
    <div class="tabs">
      <div class="tabs-bar">
        <div class="tabs-list" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
          {tabs.map((tab, index) => (
            <button
              key={tab.id}
              id={`${prefix}-${index}`}
              type="button"
              class="tab"
              role="tab"
              aria-selected={index === at}
              aria-controls={`${prefix}-panel`}
              tabIndex={index === at ? 0 : -1}
              onClick={() => onSelect(tab.id)}
            >
              {tab.icon && <Icon name={tab.icon} />}
              {tab.label}
            </button>
          ))}
        </div>
        {actions && <div class="cluster">{actions}</div>}
      </div>
      <div id={`${prefix}-panel`} class="tabs-panel" role="tabpanel" aria-labelledby={`${prefix}-${at}`}>
        {children}
      </div>
    </div>
  );
}
