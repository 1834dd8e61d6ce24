import type { VNode } from "preact";
import { useId } from "preact/hooks";
import { MODIFIER } from "../shell/shortcuts.js";
import { Icon, type IconName } from "../ui/icon.js";
import type { Mode } from "./draft.js";
import { TOUCH } from "./words-box.js";

export const MODES: Record<Mode, { label: string; icon: IconName; verb: string; hint: string }> = {
  question: { label: "Ask", icon: "chat", verb: "Send", hint: "Questions only read. They never change your data." },
  sql: {
    label: "SQL",
    icon: "code",
    verb: "Run",
    hint: `${TOUCH.matches ? "It runs" : `${MODIFIER}+Enter runs it`} as typed, read-only and with no model.`,
  },
  change: {
    label: "Change",
    icon: "edit",
    verb: "Preview",
    hint: "You see a preview first. Nothing changes until it is applied.",
  },
};

interface ModeSwitchProps {
  modes: Mode[];
  mode: Mode;
  onChoose: (mode: Mode) => void;
  /** The choice was made by pointer, so the focus can move on. Arrow keys need it to stay. */
  onDone: () => void;
}

export function ModeSwitch({ modes, mode, onChoose, onDone }: ModeSwitchProps): VNode {
  const group = useId();
  return (
    <div class="modes" role="radiogroup" aria-label="Kind of message">
      {modes.map((each) => (
        <label key={each} class="mode">
          <input
            type="radio"
            name={group}
            checked={each === mode}
            onChange={() => onChoose(each)}
            onPointerUp={() => setTimeout(onDone)}
          />
          <Icon name={MODES[each].icon} size={14} />
          {MODES[each].label}
        </label>
      ))}
    </div>
  );
}
