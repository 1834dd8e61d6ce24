// What installing the packed pgtalk puts in an empty folder, without the built-in model. It needs npm's registry.
import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { home, node, report } from "./harness.mjs";

const npm = (cwd, ...args) =>
  execFileSync("npm", [...args, "--silent"], { cwd, encoding: "utf8", shell: process.platform === "win32" });

const tarball = npm(fileURLToPath(new URL("..", import.meta.url)), "pack", "--pack-destination", home)
  .trim()
  .split("\n")
  .at(-1);
writeFileSync(join(home, "package.json"), "{}");
npm(home, "install", "--no-audit", "--no-fund", `./${tarball}`);

const modules = join(home, "node_modules");
const { packages } = JSON.parse(readFileSync(join(modules, ".package-lock.json"), "utf8"));
const bundled = readFileSync(join(modules, "pgtalk/dist/THIRD-PARTY-LICENSES.md"), "utf8").match(
  /^## \S+ \d+\.\d+\.\d+/gm,
);
// As du counts: whole blocks.
const bytes = readdirSync(modules, { recursive: true }).reduce(
  (sum, path) => sum + lstatSync(join(modules, path)).blocks * 512,
  0,
);
await node([join(modules, "pgtalk/dist/cli/main.js"), "sql", "--demo", "SELECT count(*) FROM orders"]);

const installed = Object.keys(packages).length;
report(
  "Packages, installed or bundled",
  installed + bundled.length,
  113,
  "",
  `${installed} installed, ${bundled.length} bundled`,
);
report("Size on disk", bytes / 2 ** 20, 53, " MB");
