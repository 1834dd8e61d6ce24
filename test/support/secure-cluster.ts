import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { serverUser, startCluster } from "./cluster.js";
import { findProgram, postgresBin } from "./programs.js";

export const PASSWORD = "p@ss#w/rd%";

// Each role may log in one way only. The superuser, who sets the rest up, is trusted.
const HBA = `
local     all postgres        trust
host      all postgres        127.0.0.1/32 trust
local     all all             scram-sha-256
hostssl   all tls_only        127.0.0.1/32 scram-sha-256
hostnossl all plain_only      127.0.0.1/32 scram-sha-256
hostssl   all by_certificate  127.0.0.1/32 cert
host      all by_md5          127.0.0.1/32 md5
host      all by_cleartext    127.0.0.1/32 password
host      all app             127.0.0.1/32 scram-sha-256
host      all app             ::1/128      scram-sha-256
`;

const ROLES = `
  CREATE ROLE app LOGIN PASSWORD '${PASSWORD}';
  CREATE ROLE tls_only LOGIN PASSWORD '${PASSWORD}';
  CREATE ROLE plain_only LOGIN PASSWORD '${PASSWORD}';
  CREATE ROLE by_cleartext LOGIN PASSWORD '${PASSWORD}';
  CREATE ROLE by_certificate LOGIN;
  SET password_encryption = md5;
  CREATE ROLE by_md5 LOGIN PASSWORD '${PASSWORD}';`;

/** An authority (ca), an unrelated one (other), and from the first a server's certificate and a client's. */
function makeCertificates(folder: string) {
  const openssl = (args: string) =>
    execFileSync(findProgram("openssl") ?? "", args.split(" "), { ...serverUser, cwd: folder, stdio: "pipe" });
  const request = (name: string, subject: string) =>
    `req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -subj /CN=${subject}`;
  for (const name of ["ca", "other"]) openssl(`${request(name, name)} -x509 -days 2 -out ${name}.crt`);
  writeFileSync(join(folder, "names"), "subjectAltName=DNS:localhost");
  for (const [name, subject] of Object.entries({ server: "localhost", client: "by_certificate" })) {
    openssl(`${request(name, subject)} -out ${name}.csr`);
    openssl(
      `x509 -req -in ${name}.csr -CA ca.crt -CAkey ca.key -CAcreateserial -days 2 -extfile names -out ${name}.crt`,
    );
  }
  openssl("pkey -in client.key -aes256 -passout pass:open-sesame -out locked.key");

  writeFileSync(join(folder, "ca.cnf"), "[ca]\ndefault_ca=own\n[own]\ndatabase=revoked\ndefault_md=sha256\n");
  writeFileSync(join(folder, "revoked"), "");
  openssl("ca -config ca.cnf -cert ca.crt -keyfile ca.key -gencrl -crldays 2 -out none-revoked.crl");
  openssl("ca -config ca.cnf -cert ca.crt -keyfile ca.key -revoke server.crt");
  openssl("ca -config ca.cnf -cert ca.crt -keyfile ca.key -gencrl -crldays 2 -out server-revoked.crl");
}

/** A cluster with TLS, passwords, and a database `shop`. Its certificates are in its `folder`. */
export async function startSecureCluster(bin = postgresBin()) {
  const cluster = await startCluster({
    bin,
    async prepare(data) {
      const folder = dirname(data);
      makeCertificates(folder);
      writeFileSync(join(data, "pg_hba.conf"), HBA);
      appendFileSync(
        join(data, "postgresql.conf"),
        `ssl = on
        ssl_cert_file = '${folder}/server.crt'
        ssl_key_file = '${folder}/server.key'
        ssl_ca_file = '${folder}/ca.crt'
        password_encryption = scram-sha-256
        listen_addresses = '127.0.0.1,::1'
        unix_socket_directories = '${folder},/tmp'\n`,
      );
    },
  });
  await cluster.run("psql", "-X", cluster.url, "-c", ROLES, "-c", "CREATE DATABASE shop");
  return cluster;
}
