// The second half of `npm run build`. It replaces the entry points that tsc wrote with bundles, which are what is packed.
// Packages in `dependencies` stay outside. Of the others, only the code that pgtalk uses is copied, with its licence.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { buildPages } from "./web.mjs";

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const { dependencies, peerDependencies } = manifestOf(".");

// Node takes about a millisecond for each file that it loads, so what a question needs is put in a few. A group holds
// the files that it names, and all that they import and no earlier group holds. The first two load neither pg nor the parser.
const GROUPS = {
  base: /src.(config.settings|notes.add|words)\.ts$/,
  cli: /src.cli.program\.ts$/,
  core: /src.(app.(ask|answer|database|session)|schema.search|model.remote.hosted)\.ts$/,
  ask: /src.cli.commands.ask\.ts$/,
};

rmSync("dist/chunks", { recursive: true, force: true });
const { output } = await build({
  input: { index: "src/index.ts", "cli/main": "src/cli/main.ts" },
  platform: "node",
  external: Object.keys({ ...dependencies, ...peerDependencies }),
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
  output: {
    dir: "dist",
    chunkFileNames: "chunks/[name]-[hash].js",
    comments: { legal: true, jsdoc: false, annotation: false },
    codeSplitting: { groups: Object.entries(GROUPS).map(([name, test], at) => ({ name, test, priority: 9 - at })) },
  },
});

const bundled = [...output.flatMap(({ moduleIds = [] }) => moduleIds), ...(await buildPages())];
/** Some packages name their authors and their licence only at the end of their README. */
function creditsIn(folder) {
  const readme = join(folder, "README.md");
  const text = existsSync(readme) ? readFileSync(readme, "utf8") : "";
  const credits = /^## Authors?\n[^#]*^## Licen[cs]e\n[^#]*/m.exec(text)?.[0] ?? "";
  return credits.replaceAll("## ", "### ").trim();
}

const copied = bundled.map((path) => path.replaceAll("\\", "/"));
const folders = new Set(copied.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const packages = [...folders].sort().map((folder) => {
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const read = (file) => readFileSync(join(folder, file), "utf8").trim();
  return { ...manifestOf(folder), text: files.map(read).join("\n\n") || creditsIn(folder) };
});
const notices = packages.map(({ name, version, license, repository, text }) => {
  // A package of a monorepo may leave its licence to its siblings.
  const sibling = packages.find((other) => other.text && repository?.url && other.repository?.url === repository.url);
  if (!text && !sibling) throw new Error(`${name} has no licence file to bundle. Move it to "dependencies".`);
  return `## ${name} ${version} (${license})\n\n${text || sibling.text}\n`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.md", ["# Packages bundled in pgtalk\n", ...notices].join("\n"));
