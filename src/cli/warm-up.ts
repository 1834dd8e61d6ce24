import { setFlagsFromString } from "node:v8";

/** Makes a command on a server start faster. It must run before pg and the SQL parser load. */
export async function warmUp(): Promise<void> {
  if (!("navigator" in globalThis)) lendNavigator();
  // Once a flag has changed, V8 discards Node's precompiled code, so the modules that pg and a model need come first.
  await Promise.all([
    import("node:crypto"),
    import("node:dns/promises"),
    import("node:http"),
    import("node:stream/consumers"),
    import("node:tls"),
  ]);
  // V8 would optimise the parser's WebAssembly, for a few statements. PGlite does need the optimiser.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
}

/** Node 20 has none, so pg looks for Cloudflare Workers by making a Response, which loads all of fetch. */
function lendNavigator(): void {
  const get = (): object => {
    process.nextTick(() => Reflect.deleteProperty(globalThis, "navigator"));
    return { userAgent: "Node.js/20" };
  };
  Object.defineProperty(globalThis, "navigator", { configurable: true, get });
}
