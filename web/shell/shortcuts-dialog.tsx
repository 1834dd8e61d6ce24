import type { VNode } from "preact";
import { Dialog } from "../ui/dialog.js";
import { MODIFIER, SHORTCUTS } from "./shortcuts.js";

const IN_THE_BOX = [
  { keys: ["Enter"], does: "Send a question" },
  { keys: ["Shift", "Enter"], does: "Start a new line" },
  { keys: ["↑"], does: "Bring back your last question" },
  { keys: [MODIFIER, "Enter"], does: "Run SQL" },
  { keys: ["Ctrl", "Space"], does: "Complete a name in SQL" },
  { keys: ["Escape"], does: "Stop what is running" },
];

export function ShortcutsDialog({ onClose }: { onClose: () => void }): VNode {
  const groups = { Anywhere: Object.values(SHORTCUTS), "In the message box": IN_THE_BOX };
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      {Object.entries(groups).map(([title, shortcuts]) => (
        <div key={title} class="shortcuts">
          <h3 class="small muted">{title}</h3>
          <dl>
            {shortcuts.map(({ keys, does }) => (
              <div key={does}>
                <dt>{does}</dt>
                <dd>
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        </div>
      ))}
    </Dialog>
  );
}
