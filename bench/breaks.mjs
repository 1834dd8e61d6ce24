// Ways to break a right query. `apply` gives the broken `sql`, or nothing where the kind does not fit the query, and
// `right` where the right rows are no longer the gold's. `prepare` gives SQL that adds to the database what the sets
// lack, and stays for the kinds after it. Only a warning that matches `sign` counts.
import { joinSpan } from "../dist/analysis/repair/joins.js";
import { spanOf } from "../dist/analysis/repair/site.js";
import { joinCondition } from "../dist/schema/describe.js";
import { isKey } from "../dist/schema/naming.js";
import { equality, nameOf } from "../dist/sql/expressions.js";
import { quoteName, quoteText } from "../dist/sql/quote.js";
import { insertion } from "../dist/sql/text.js";

const stored = ({ tables }) => tables.filter(({ kind }) => kind === "table");
const hasStar = (query) => query.blocks.some((block) => block.own("A_Star").length > 0);
const rewritten = (query, ...splices) => query.text.spliced(...splices);
const toChild = (table) => table.links.find(({ from, to }) => to === table && from !== table);
const joinedRows = (link) =>
  `SELECT p.* FROM ${link.to.ref} p JOIN ${link.from.ref} c ON ${joinCondition(link, "c", "p")}`;

/** Reads a summed table from `name` instead, which is that table joined with one that refers to it. */
function repeating(build) {
  return async (query, rowsOf) => {
    const call = query.aggregates.find((each) => /^(sum|avg)$/.test(nameOf(each)));
    const { source, table } = query.top?.column(call?.args?.[0]) ?? {};
    const link = table && toChild(table);
    if (!link || query.top.select.withClause || query.tables.includes(link.from)) return undefined;
    const key = link.columns.map(quoteName);
    const [repeats] = await rowsOf(
      `SELECT FROM ${link.from.ref} WHERE (${key}) IS NOT NULL GROUP BY ${key} HAVING count(*) > 1`,
    );
    if (!repeats) return undefined;
    const from = (name) => ({
      ...query.text.span(source.range.location),
      text: source.range.alias ? name : `${name} ${table.ref}`,
    });
    return { sql: build(query, link, from, source) };
  };
}

/** The last join of a query, made an outer one. */
function asOuter(query) {
  const source = query.top?.sources.at(-1);
  const span = source?.join?.quals && query.top.sources.length === 2 && joinSpan(query.text, source);
  return span && { source, span, left: { start: span.start, end: source.range.location, text: "LEFT JOIN " } };
}

export const BREAKS = [
  {
    kind: "a join repeats the rows that are summed",
    sign: /repeats each row/,
    apply: repeating((query, link, _, { alias }) => {
      const columns = link.columns.map(quoteName);
      const on = link.targets.map((name, at) => `extra.k${at} = ${quoteName(alias)}.${quoteName(name)}`).join(" AND ");
      const renamed = link.from.columns.map(({ name }, at) =>
        columns.includes(quoteName(name)) ? `k${columns.indexOf(quoteName(name))}` : `c${at}`,
      );
      return rewritten(
        query,
        insertion(query.clauses().from.end, ` JOIN ${link.from.ref} extra (${renamed}) ON ${on}`),
      );
    }),
  },
  {
    kind: "the same, inside a CTE",
    sign: /repeats each row/,
    apply: repeating((query, link, from) => `WITH joined AS (${joinedRows(link)}) ${rewritten(query, from("joined"))}`),
  },
  {
    kind: "the same, inside a view",
    sign: /repeats each row/,
    prepare: (snapshot) =>
      stored(snapshot)
        .filter(toChild)
        .map((table) => `CREATE VIEW ${quoteName(`${table.name}_joined`)} AS ${joinedRows(toChild(table))};`)
        .join(""),
    apply: repeating((query, link, from) => rewritten(query, from(quoteName(`${link.to.name}_joined`)))),
  },
  {
    kind: "integer division",
    sign: /whole numbers/,
    apply(query) {
      const { sql } = query.text;
      if (sql.includes("/")) {
        return {
          sql: sql
            .replace(/::(float|numeric|decimal)\b/gi, "")
            .replace(/ AS (float|numeric|decimal)\)/gi, " AS bigint)")
            .replace(/(?<=\b\d+)\.0\b/g, ""),
        };
      }
      const mean = query.calls("avg").find(({ args }) => /int/.test(query.top?.column(args[0])?.column.type));
      const span = mean && query.text.call(mean.location);
      const rest = span && query.text.slice(span).slice(3);
      return span && { sql: rewritten(query, { ...span, text: `sum${rest} / count${rest}` }) };
    },
  },
  {
    kind: "BETWEEN cuts a day off",
    sign: /time of day/,
    async apply(query, rowsOf) {
      const source = query.top?.sources.find(({ table }) =>
        table?.columns.some(({ type }) => type.startsWith("timestamp")),
      );
      const column = source?.table.columns.find(({ type }) => type.startsWith("timestamp"));
      if (!column) return undefined;
      const name = quoteName(column.name);
      const [[first, last]] = await rowsOf(`SELECT min(${name})::date, max(${name})::date FROM ${source.table.ref}`);
      const between = (cast) =>
        rewritten(
          query,
          query.withCondition(`${quoteName(source.alias)}.${name}${cast} BETWEEN '${first}' AND '${last}'`),
        );
      return { sql: between(""), right: between("::date") };
    },
  },
  {
    kind: "count(*) over an outer join",
    sign: /count\(\*\) gives 1/,
    apply(query) {
      const { source, left } = asOuter(query) || {};
      const counts = query.calls("count").filter(({ agg_distinct }) => !agg_distinct);
      const keys = query.top?.groupKeys.map((key) => query.top.column(key)?.source) ?? [];
      if (!source || counts.length === 0 || keys.length === 0 || keys.includes(source)) return undefined;
      const key = query.uses.find((use) => use.source === source);
      const counting = (what) =>
        rewritten(
          query,
          left,
          ...counts.map(({ location }) => ({ ...query.text.call(location), text: `count(${what})` })),
        );
      return { sql: counting("*"), right: counting(`${quoteName(source.alias)}.${quoteName(key.column.name)}`) };
    },
  },
  {
    kind: "a WHERE makes an outer join inner",
    sign: /as an inner join would/,
    apply(query) {
      const { source, span, left } = asOuter(query) || {};
      const [only, other] = query.conditions();
      const tested = query.top
        ?.own("ColumnRef", query.top.select.whereClause ?? [])
        .map((each) => query.top.resolve(each)?.source);
      if (!source || !only || other || !tested.every((each) => each === source) || /\bnull\b/.test(query.outline))
        return undefined;
      return {
        sql: rewritten(query, left),
        right: rewritten(query, left, insertion(span.end, ` AND (${query.text.slice(only)})`), query.where([])),
      };
    },
  },
  {
    kind: "a join ignores the keys",
    sign: /no key connects/,
    apply(query) {
      const sides = equality(query.top?.sources[1]?.join?.quals) ?? [];
      for (const side of sides) {
        const { source, table, column } = query.top.column(side) ?? {};
        const others = table?.columns.filter((each) => each !== column && each.family === column.family) ?? [];
        const wrong = others.find((each) => isKey(table, each));
        const text = wrong && `${quoteName(source.alias)}.${quoteName(wrong.name)}`;
        if (text) return { sql: rewritten(query, { ...spanOf(query.text, side.ColumnRef), text }) };
      }
      return undefined;
    },
  },
  {
    kind: "a JSON value that no row holds",
    sign: /^No row has/,
    prepare: (snapshot) =>
      stored(snapshot)
        .map(
          ({ ref }) =>
            `ALTER TABLE ${ref} ADD details jsonb; UPDATE ${ref} AS t SET details = to_jsonb(t) - 'details';`,
        )
        .join(""),
    apply(query) {
      const tests =
        query.top?.own("A_Expr", query.top.select.whereClause ?? []).map((A_Expr) => equality({ A_Expr })) ?? [];
      const [subject, literal] =
        tests.find((sides) => query.top.column(sides?.[0])?.column.family === "text" && sides[1].A_Const?.sval) ?? [];
      if (!subject) return undefined;
      const { source, column } = query.top.column(subject);
      const place = {
        ...spanOf(query.text, subject.ColumnRef),
        text: `${quoteName(source.alias)}.details->>${quoteText(column.name)}`,
      };
      return {
        sql: rewritten(query, place, {
          ...query.text.span(literal.A_Const.location),
          text: quoteText(`${literal.A_Const.sval.sval}s`),
        }),
      };
    },
  },
  {
    kind: "cents told as whole units",
    sign: /is in cents/,
    prepare: (snapshot) =>
      stored(snapshot)
        .flatMap((table) =>
          table.columns
            .filter(isMoney)
            .map(({ name }) => `COMMENT ON COLUMN ${table.ref}.${quoteName(name)} IS 'In cents';`),
        )
        .join(""),
    async apply(query, rowsOf) {
      const at = query.outputs.findIndex(
        ({ val }) =>
          nameOf(val.FuncCall) !== "count" && isMoney(query.top.column(val.FuncCall?.args?.[0] ?? val)?.column),
      );
      const amount = at >= 0 && Number((await rowsOf(query.text.sql))[0]?.[at]);
      const says = `It is $${amount.toLocaleString("en", { maximumFractionDigits: 2 })}.`;
      return amount ? { sql: query.text.sql, says } : undefined;
    },
  },
  {
    kind: "soft-deleted rows are counted",
    sign: /marked as deleted/,
    prepare: (snapshot) =>
      stored(snapshot)
        .map(
          ({ ref }) =>
            `ALTER TABLE ${ref} ADD deleted_at timestamptz; UPDATE ${ref} SET deleted_at = now() WHERE hashtext(details::text) % 3 = 0;`,
        )
        .join(""),
    apply(query) {
      if (hasStar(query) || query.root?.select.withClause || query.tables.length === 0) return undefined;
      const live = query.tables.map(({ ref }) => `${ref} AS (SELECT * FROM public.${ref} WHERE deleted_at IS NULL)`);
      return { sql: query.text.sql, right: `WITH ${live} ${query.text.sql}` };
    },
  },
];

function isMoney(column) {
  return (
    column?.family === "number" &&
    /price|cost|amount|fee|earnings|bonus|worth|spent|gnp|sales|balance|money/i.test(column.name)
  );
}
