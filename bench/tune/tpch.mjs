// The tables of TPC-H with their primary keys alone, filled from the .tbl files of a generator.
import { readFileSync } from "node:fs";
import { join } from "node:path";

const TABLES = {
  region: "r_regionkey int, r_name char(25), r_comment varchar(152), PRIMARY KEY (r_regionkey)",
  nation: "n_nationkey int, n_name char(25), n_regionkey int, n_comment varchar(152), PRIMARY KEY (n_nationkey)",
  supplier: `s_suppkey int, s_name char(25), s_address varchar(40), s_nationkey int, s_phone char(15),
    s_acctbal numeric, s_comment varchar(101), PRIMARY KEY (s_suppkey)`,
  customer: `c_custkey int, c_name varchar(25), c_address varchar(40), c_nationkey int, c_phone char(15),
    c_acctbal numeric, c_mktsegment char(10), c_comment varchar(117), PRIMARY KEY (c_custkey)`,
  part: `p_partkey int, p_name varchar(55), p_mfgr char(25), p_brand char(10), p_type varchar(25), p_size int,
    p_container char(10), p_retailprice numeric, p_comment varchar(23), PRIMARY KEY (p_partkey)`,
  partsupp: `ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost numeric, ps_comment varchar(199),
    PRIMARY KEY (ps_partkey, ps_suppkey)`,
  orders: `o_orderkey int, o_custkey int, o_orderstatus char(1), o_totalprice numeric, o_orderdate date,
    o_orderpriority char(15), o_clerk char(15), o_shippriority int, o_comment varchar(79), PRIMARY KEY (o_orderkey)`,
  lineitem: `l_orderkey int, l_partkey int, l_suppkey int, l_linenumber int, l_quantity numeric,
    l_extendedprice numeric, l_discount numeric, l_tax numeric, l_returnflag char(1), l_linestatus char(1),
    l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct char(25), l_shipmode char(10),
    l_comment varchar(44), PRIMARY KEY (l_orderkey, l_linenumber)`,
};
const BATCH = 20_000;

export function* tpchScripts(folder) {
  for (const [name, columns] of Object.entries(TABLES)) {
    yield `CREATE TABLE ${name} (${columns})`;
    const lines = readFileSync(join(folder, `${name}.tbl`), "utf8")
      .trimEnd()
      .split("\n");
    for (let at = 0; at < lines.length; at += BATCH) {
      const rows = lines
        .slice(at, at + BATCH)
        .map((line) => `"(${line.slice(0, -1).replace(/[,()]/g, "\\\\$&").replaceAll("|", ",")})"`);
      yield `INSERT INTO ${name} SELECT * FROM unnest($rows$\{${rows}}$rows$::${name}[])`;
    }
  }
}
