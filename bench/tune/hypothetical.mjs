// A stand-in for Dexter where that is not installed, which follows its method. HypoPG offers the planner an index on
// each column that the workload names, and then on each pair. A query's indexes are advised if they halve its cost.
// Unlike early versions of Dexter it does not pass over a query that needs more than two, which can only help it.

export async function hypotheticalAdvice(client, queries) {
  const words = new Set(queries.join(" ").toLowerCase().match(/\w+/g));
  const { rows } = await client.query(`
    SELECT table_name::text AS table, array_agg(column_name::text ORDER BY column_name) AS columns
    FROM information_schema.columns JOIN pg_tables ON tablename = table_name AND schemaname = table_schema
    WHERE table_schema = 'public' AND data_type !~ 'json' GROUP BY 1`);
  const { rows: keys } = await client.query("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'");
  const made = new Map();
  const offer = async (lists) => {
    for (const { table, columns } of rows) {
      for (const list of lists(columns.filter((column) => words.has(column)))) {
        const create = await client.query("SELECT indexname FROM hypopg_create_index($1)", [
          `CREATE INDEX ON ${table} (${list})`,
        ]);
        made.set(create.rows[0].indexname, `${table} (${list}`);
      }
    }
    const plans = [];
    for (const query of queries) {
      const [{ Plan }] = (await client.query(`EXPLAIN (FORMAT JSON) ${query}`)).rows[0]["QUERY PLAN"];
      const names = JSON.stringify(Plan).match(/(?<="Index Name":")[^"]+/g) ?? [];
      const used = [...new Set(names)].flatMap((name) => made.get(name) ?? []);
      const isNew = (index) => !keys.some(({ indexdef }) => indexdef.includes(index.replace(" ", " USING btree ")));
      plans.push({ cost: Plan["Total Cost"], used: used.filter(isNew) });
    }
    return plans;
  };
  const none = await offer(() => []);
  const singles = await offer((columns) => columns);
  const pairs = await offer((columns) => columns.flatMap((a) => columns.flatMap((b) => (a === b ? [] : `${a}, ${b}`))));
  await client.query("SELECT hypopg_reset()");

  const advised = queries.flatMap((_, at) => {
    const [before, single, pair] = [none[at], singles[at], pairs[at]];
    if (before.cost < 100) return [];
    if (single.cost > 100 && pair.cost < single.cost / 2) return pair.used.length > 1 ? single.used : pair.used;
    return single.cost < before.cost / 2 ? single.used : [];
  });
  const widest = [...new Set(advised)].filter((index) => !advised.some((other) => other.startsWith(`${index}, `)));
  return widest.map((index) => `CREATE INDEX ON ${index})`);
}
