import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import { hasCode } from "../api/client.js";
import { toast } from "../ui/toast.js";
import { recount } from "./waiting-count.js";

const IN_DOUBT =
  "The connection was lost before the answer came. The server finishes what it has begun, and never does it twice. This page will show how it ended once the server is back.";

interface Decision<Kind> {
  /** The dialog that is open. */
  asking: Kind | undefined;
  ask: (kind: Kind | undefined) => void;
  /** Sends it, and reads the record again however that ends. `work` gives what to tell the person. */
  decide: (work: () => Promise<string>) => Promise<void>;
  /** For what tells the outcome. It gets the focus, as the button that had it is gone. */
  outcome: RefObject<HTMLDivElement | null>;
}

export function useDecision<Kind extends string>(reload: () => void): Decision<Kind> {
  const [asking, ask] = useState<Kind>();
  const outcome = useRef<HTMLDivElement>(null);
  const decide = async (work: () => Promise<string>): Promise<void> => {
    try {
      toast(await work());
      ask(undefined);
      requestAnimationFrame(() => outcome.current?.focus());
    } catch (error) {
      throw hasCode(error, "offline") ? new Error(IN_DOUBT) : error;
    } finally {
      reload();
      recount();
    }
  };
  return { asking, ask, decide, outcome };
}
