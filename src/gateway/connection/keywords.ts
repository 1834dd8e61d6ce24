/** libpq's connection keywords, each with the environment variable that stands in for it. */
export const KEYWORDS = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  service: "PGSERVICE",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  fallback_application_name: null,
  connect_timeout: "PGCONNECT_TIMEOUT",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  load_balance_hosts: "PGLOADBALANCEHOSTS",
  keepalives: null,
  keepalives_idle: null,
  channel_binding: "PGCHANNELBINDING",
  require_auth: "PGREQUIREAUTH",
  sslmode: "PGSSLMODE",
  requiressl: "PGREQUIRESSL",
  sslnegotiation: "PGSSLNEGOTIATION",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslcertmode: "PGSSLCERTMODE",
  sslkey: "PGSSLKEY",
  sslpassword: null,
  sslsni: "PGSSLSNI",
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  ssl_max_protocol_version: "PGSSLMAXPROTOCOLVERSION",

  // Refused where they ask for a protection that pgtalk cannot give.
  gssencmode: "PGGSSENCMODE",
  requirepeer: "PGREQUIREPEER",
  sslcrldir: "PGSSLCRLDIR",

  // Accepted, and without effect.
  client_encoding: null,
  gssdelegation: null,
  gsslib: null,
  keepalives_count: null,
  keepalives_interval: null,
  krbsrvname: null,
  max_protocol_version: null,
  min_protocol_version: null,
  sslcompression: null,
  sslkeylogfile: null,
  tcp_user_timeout: null,
} as const;

/** What hosts and frameworks add to the URLs that they give out. libpq would refuse them all. */
const FOREIGN_KEYWORDS = [
  // The search path, as Prisma, JDBC and Go's drivers name it, and Prisma's options for TLS.
  ...["schema", "currentSchema", "search_path", "sslaccept", "sslidentity"],
  // Without effect: they are about another client's pool or driver, or tell a host who made the URL.
  ...["pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"],
  ...["max_connection_lifetime", "max_idle_connection_lifetime", "supa", "workaround", "uselibpqcompat"],
  ...["pool", "prepared_statements", "prepareThreshold", "pool_max_conns", "serverVersion", "charset", "encoding"],
] as const;

export type Keyword = keyof typeof KEYWORDS | (typeof FOREIGN_KEYWORDS)[number];
export type Parameters = Partial<Record<Keyword, string>>;

export function isKeyword(word: string): word is Keyword {
  return Object.hasOwn(KEYWORDS, word) || FOREIGN_KEYWORDS.some((keyword) => keyword === word);
}

export function isSecret(word: string): boolean {
  return word === "password" || word === "sslpassword";
}
