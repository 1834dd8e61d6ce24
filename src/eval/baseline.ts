import type { Emit } from "../agent/events.js";
import { BEGUN_QUERY, exchange, STOPS, sqlIn } from "../agent/small/prompt.js";
import type { Gateway } from "../gateway/gateway.js";
import { CANNOT_ANSWER } from "../language/claims.js";
import type { Model } from "../model/model.js";
import type { Example } from "../notes/notes.js";
import type { Snapshot, Table } from "../schema/snapshot.js";
import { quoteName } from "../sql/quote.js";
import type { Turn } from "../store/turn.js";

/** What anyone would try first: the DDL, the earlier turns and the question, with one try and no checks. */
export function plainPrompt(model: Model, gateway: Gateway, snapshot: Snapshot) {
  const system = `You write PostgreSQL for this database.

${snapshot.tables.map(ddl).join("\n\n")}

Answer each question with one query in a \`\`\`sql block. If there is none, reply "${CANNOT_ANSWER}".`;
  const earlier: Example[] = [];

  return async (question: string, emit: Emit): Promise<Pick<Turn, "answer" | "results" | "warnings">> => {
    const { text, inputTokens, outputTokens } = await model.reply({
      system,
      messages: [...earlier.flatMap(exchange), { role: "user", text: question }],
      ...(!model.callsTools && { begin: BEGUN_QUERY, stop: STOPS, maxTokens: 256 }),
      signal: gateway.bounds.signal,
    });
    emit({ type: "usage", inputTokens, outputTokens });
    const sql = sqlIn(text);
    if (sql === undefined) return { answer: text, results: [], warnings: [] };
    earlier.push({ question, sql });
    emit({ type: "query", sql });
    return { answer: "", results: [{ sql, ...(await gateway.read(sql)) }], warnings: [] };
  };
}

function ddl(table: Table): string {
  const list = (names: string[]): string => names.map(quoteName).join(", ");
  const lines = [
    ...table.columns.map(({ name, type, comment }) => [`${quoteName(name)} ${type}`, comment]),
    ...(table.primaryKey.length > 0 ? [[`PRIMARY KEY (${list(table.primaryKey)})`]] : []),
    ...table.links
      .filter((link) => link.declared && link.from === table)
      .map(({ columns, to, targets }) => [`FOREIGN KEY (${list(columns)}) REFERENCES ${to.ref} (${list(targets)})`]),
  ];
  const remark = (text: string | undefined): string => (text ? ` -- ${text.replace(/\s+/g, " ")}` : "");
  const body = lines.map(([line, comment], at) => `  ${line}${at < lines.length - 1 ? "," : ""}${remark(comment)}`);
  return `CREATE TABLE ${table.ref} (${remark(table.comment)}\n${body.join("\n")}\n);`;
}
