import { useState } from "preact/hooks";
import { download } from "../api/client.js";
import { type Action, useAction } from "../ui/use-action.js";

type Format = "csv" | "xlsx";

/** A POST route that takes `{...body, format}`, runs the query again, and gives every row as a file. */
export interface DownloadRoute {
  path: string;
  body: object;
}

/** `warnings` are about the last file, such as that Excel holds its long numbers as text. */
export function useDownload(route: DownloadRoute | undefined, name = ""): Action<[Format]> & { warnings: string[] } {
  const [warnings, setWarnings] = useState<string[]>([]);
  const action = useAction(async (format: Format) => {
    if (!route) return;
    const words = name.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["result"];
    const stem = [...words.join("-")].slice(0, 60).join("");
    const headers = await download(route.path, `${stem}.${format}`, { ...route.body, format });
    setWarnings(JSON.parse(decodeURIComponent(headers.get("Pgtalk-Warnings") ?? "[]")));
  });
  return { ...action, warnings };
}
