import { download } from "../api/client.js";
import { type Action, useAction } from "../ui/use-action.js";

export type Format = "csv" | "xlsx";

/** A POST route that takes `{...body, format}`, runs the query again, and gives every row as a file. */
export interface DownloadRoute {
  path: string;
  body: object;
}

export function useDownload(route: DownloadRoute | undefined, name = ""): Action<[Format]> {
  const words = name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["result"];
  const stem = [...words.join("-")].slice(0, 60).join("");
  return useAction((format: Format) => route && download(route.path, `${stem}.${format}`, { ...route.body, format }));
}
