import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** Who is signed in, and what this server allows. */
export interface Me {
  name: string;
  login: "token" | "postgres" | "oidc";
  database: string;
  allowEdits: boolean;
  approval: boolean;
}

export const MeContext = createContext<Me | undefined>(undefined);

export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("useMe is for the pages behind the login.");
  return me;
}
