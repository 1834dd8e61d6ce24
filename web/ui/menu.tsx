import "./menu.css";
import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, type ButtonLook } from "./button.js";
import { Icon, type IconName } from "./icon.js";
import { indexAfterKey } from "./roving.js";

const GAP = 4;

export interface MenuItem {
  label: string;
  icon?: IconName;
  danger?: boolean;
  /** Makes it one of a set of choices. */
  checked?: boolean;
  /** Draws a rule above it. */
  divided?: boolean;
  onSelect: () => void;
}

interface MenuProps extends ButtonLook {
  /** The name of the menu, and of its button if that has no `text`. */
  label: string;
  text?: string;
  busy?: boolean;
  items: MenuItem[];
}

export function Menu({
  label,
  text,
  items,
  icon = text ? undefined : "more",
  class: more = "",
  ...look
}: MenuProps): VNode {
  const id = useId();
  const [opener, setOpener] = useState<HTMLElement>();
  const close = (): void => {
    opener?.focus();
    setOpener(undefined);
  };
  return (
    <>
      <Button
        variant="ghost"
        {...look}
        icon={icon}
        class={text ? more : `button-icon ${more}`}
        aria-label={text ? undefined : label}
        aria-haspopup="menu"
        aria-expanded={Boolean(opener)}
        aria-controls={opener && id}
        onClick={({ currentTarget }) => setOpener(opener ? undefined : currentTarget)}
      >
        {text && <span class="truncate">{text}</span>}
        {text && <Icon name="chevron-down" size={14} />}
      </Button>
      {opener && <Popup id={id} label={label} items={items} opener={opener} onClose={close} />}
    </>
  );
}

interface PopupProps extends Pick<MenuProps, "label" | "items"> {
  id: string;
  opener: HTMLElement;
  onClose: () => void;
}

/** A popover is in the top layer, so no scrolling box clips it. */
function Popup({ id, label, items, opener, onClose }: PopupProps): VNode {
  const ref = useRef<HTMLDivElement>(null);
  const buttons = (): HTMLElement[] => [...(ref.current?.querySelectorAll("button") ?? [])];

  useLayoutEffect(() => {
    const menu = ref.current as HTMLDivElement;
    menu.showPopover();
    place(menu, opener.getBoundingClientRect());
    buttons()[0]?.focus();
    const closeIfOutside = ({ target }: Event): void => {
      if (![menu, opener].some((element) => element.contains(target as Node))) onClose();
    };
    const ended = new AbortController();
    addEventListener("pointerdown", closeIfOutside, ended);
    addEventListener("wheel", closeIfOutside, ended);
    addEventListener("resize", onClose, ended);
    return () => ended.abort();
  }, []);

  const onKeyDown = (event: KeyboardEvent): void => {
    const all = buttons();
    const next = indexAfterKey(event, all.indexOf(event.target as HTMLElement), all.length, "vertical");
    if (next !== undefined) all[next]?.focus();
    if (event.key === "Escape") event.preventDefault();
    if (event.key === "Escape" || event.key === "Tab") onClose();
  };

  return (
    <div ref={ref} id={id} class="menu" role="menu" aria-label={label} popover="manual" onKeyDown={onKeyDown}>
      {items.map(({ label, icon, danger, checked, divided, onSelect }) => (
        <button
          key={label}
          type="button"
          tabIndex={-1}
          class={`menu-item${danger ? " menu-danger" : ""}${divided ? " menu-divided" : ""}`}
          {...(checked === undefined ? { role: "menuitem" } : { role: "menuitemradio", "aria-checked": checked })}
          onClick={() => {
            onClose();
            onSelect();
          }}
        >
          {icon && <Icon name={icon} />}
          <span>{label}</span>
          {checked && <Icon name="check" />}
        </button>
      ))}
    </div>
  );
}

/** Below its button if it fits, else above, and always on the screen. */
function place(menu: HTMLElement, button: DOMRect): void {
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = button.left + width > innerWidth - GAP ? button.right - width : button.left;
  const top = button.bottom + GAP + height > innerHeight ? button.top - GAP - height : button.bottom + GAP;
  menu.style.left = `${Math.max(GAP, left)}px`;
  menu.style.top = `${Math.max(GAP, top)}px`;
}
