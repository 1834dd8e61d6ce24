// The second half of `npm run build`. It replaces the entry points that tsc wrote with bundles, which are what is packed.
// Packages in `dependencies` stay outside. Of the others, only the code that pgtalk uses is copied, with its licence.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const { dependencies, peerDependencies } = manifestOf(".");

rmSync("dist/chunks", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/index.ts", "src/cli/main.ts", "src/gateway/embedded/worker.ts"],
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.12",
  mainFields: ["module", "main"],
  external: Object.keys({ ...dependencies, ...peerDependencies }),
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

for (const { entryPoint } of Object.values(metafile.outputs)) {
  if (metafile.inputs[entryPoint]?.format !== "cjs") continue;
  throw new Error(
    `import() of ${entryPoint} would lose its named exports. Import it from a module, and load that lazily.`,
  );
}

const copied = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
const folders = new Set(copied.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const packages = [...folders].sort().map((folder) => {
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return {
    ...manifestOf(folder),
    text: files.map((file) => readFileSync(join(folder, file), "utf8").trim()).join("\n\n"),
  };
});
const notices = packages.map(({ name, version, license, repository, text }) => {
  // A package of a monorepo may leave its licence to its siblings.
  const sibling = packages.find((other) => other.text && repository?.url && other.repository?.url === repository.url);
  if (!text && !sibling) throw new Error(`${name} has no licence file to bundle. Move it to "dependencies".`);
  return `## ${name} ${version} (${license})\n\n${text || sibling.text}\n`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.md", ["# Packages bundled in pgtalk\n", ...notices].join("\n"));
