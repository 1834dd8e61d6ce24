/** Turns what pg_dump writes for psql alone into SQL. Every line keeps its number. */
export function withoutPsql(script: string): string {
  return script
    .replace(/^\\(un)?restrict \w+$/gm, "")
    .replace(/^COPY (.+) FROM stdin;\r?\n([\s\S]*?)^\\\.$/gim, (_, target: string, data: string) => {
      const rows = data.split(/\r?\n/).slice(0, -1);
      if (rows.length === 0) return "\n";
      const values = rows.map((row) => `(${row.split("\t").map(literal).join(",")})`);
      return `INSERT INTO ${target} OVERRIDING SYSTEM VALUE VALUES\n${values.join(",\n")}\n;`;
    });
}

/** COPY's escapes are those of an E string, but for the vertical tab. */
function literal(field: string): string {
  const spelt: Record<string, string> = { "'": "''", "\\v": "\\013" };
  return field === "\\N" ? "NULL" : `E'${field.replace(/\\.|'/g, (found) => spelt[found] ?? found)}'`;
}
