import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Me } from "../src/server/routes/about.js";

export type { Me };

export const MeContext = createContext<Me | undefined>(undefined);

/** Who is signed in, and what this server allows. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("useMe is for the pages behind the login.");
  return me;
}
