import { setFlagsFromString } from "node:v8";

/** Makes a command on a server start faster. It must run before pg and the SQL parser load. */
export async function warmUp(): Promise<void> {
  // Node 20 has no navigator. pg then looks for Cloudflare Workers by making a Response, which loads all of fetch.
  if (!("navigator" in globalThis)) Object.assign(globalThis, { navigator: { userAgent: "Node.js/20" } });
  // Once a flag has changed, V8 discards Node's precompiled code, so the modules that pg and a model need come first.
  for (const name of ["crypto", "net", "dns", "dns/promises", "tls", "http", "stream/consumers"])
    await import(`node:${name}`);
  // V8 would optimise the parser's WebAssembly, for a few statements. PGlite does need the optimiser.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
}
