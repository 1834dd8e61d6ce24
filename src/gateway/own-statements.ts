import { memoize } from "../memoize.js";
import { parse, type Statement } from "../sql/parse.js";
import { checkKinds, type Policy } from "./policy.js";

/** A parse tree is some fifty times the size of its text. */
const MOST = { statements: 100, length: 6000 };

/** Parses and checks statements that pgtalk wrote. The same few come again for every question, so they are remembered. */
export function ownStatements(policy: Policy): (sql: string) => Promise<Statement> {
  const checked = async (sql: string): Promise<Statement> => {
    const statement = await parse(sql);
    checkKinds(statement, policy);
    return statement;
  };
  const remembered = memoize(MOST.statements, checked);
  return (sql) => (sql.length <= MOST.length ? remembered(sql) : checked(sql));
}
