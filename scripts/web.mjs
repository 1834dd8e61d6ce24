// Builds the pages in web/ into dist/web. scripts/bundle.mjs calls it, and `npm run build:web` runs it alone.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const OUT = join(ROOT, "dist", "web");

/** Returns the paths of the files that were bundled, for the list of licences. */
export async function buildPages() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ["web/main.tsx", "web/icon.svg"],
    outdir: join(OUT, "assets"),
    entryNames: "[name]-[hash]",
    chunkNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    target: ["chrome123", "firefox125", "safari17.5"],
    format: "esm",
    bundle: true,
    splitting: true,
    minify: true,
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const { outputs } = metafile;
  const outputOf = (source) => Object.keys(outputs).find((path) => source in outputs[path].inputs);
  const script = outputOf("web/main.tsx");
  const style = outputs[script].cssBundle;
  const addressOf = (path) => `/${relative(OUT, resolve(ROOT, path)).replaceAll(sep, "/")}`;
  const shared = outputs[script].imports.filter(({ kind }) => kind === "import-statement");
  const tags = [
    `<link rel="icon" href="${addressOf(outputOf("web/icon.svg"))}" />`,
    `<link rel="stylesheet" href="${addressOf(style)}" />`,
    ...shared.map(({ path }) => `<link rel="modulepreload" href="${addressOf(path)}" />`),
    // It blocks the first paint, which would otherwise flash the system's theme before the chosen one.
    `<script type="module" blocking="render" src="${addressOf(script)}"></script>`,
  ];

  rmSync(OUT, { recursive: true, force: true });
  const html = readFileSync(join(ROOT, "web", "index.html"), "utf8");
  writeCompressed(join(OUT, "index.html"), Buffer.from(html.replace("<!-- assets -->", tags.join("\n    "))));
  // The main style sheet holds the styles of every lazy chunk too, so theirs are left out.
  const isSpare = (path) => path.endsWith(".css") && path !== resolve(ROOT, style);
  for (const { path, contents } of outputFiles) if (!isSpare(path)) writeCompressed(path, contents);
  return Object.keys(metafile.inputs).map((path) => resolve(ROOT, path));
}

function writeCompressed(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
  writeFileSync(`${path}.gz`, gzipSync(contents, { level: 9 }));
  // The two highest qualities take ten times as long, in every install from git, to save a few kilobytes.
  writeFileSync(`${path}.br`, brotliCompressSync(contents, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildPages();
