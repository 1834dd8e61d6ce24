import { useEffect, useRef, useState } from "preact/hooks";
import type { Sheet } from "../../src/server/routes/sessions.js";
import { request, send } from "../api/client.js";
import { useMe } from "../me.js";
import { counted } from "../ui/format.js";
import { announce } from "../ui/toast.js";
import { chatRoute } from "./changes.js";
import type { Chat } from "./chat.js";

export interface Sheets {
  /** The names of the files that are on their way. */
  sending: string[];
  failures: string[];
  attach: (files: File[]) => Promise<void>;
  remove: (sheet: Sheet) => Promise<void>;
  clearFailures: () => void;
}

/** Attaches files to a chat, and takes them off again. */
export function useSheets(chat: Chat): Sheets {
  const { uploadBytes } = useMe();
  const [sending, setSending] = useState<string[]>([]);
  const [failures, setFailures] = useState<string[]>([]);
  const fail = ({ message }: Error): void => setFailures((earlier) => [...earlier, message]);
  const routeOf = (file: string): string => `${chatRoute(chat.name)}/attachments/${encodeURIComponent(file)}`;
  const without = (file: string): Sheet[] => chat.value.sheets.filter((sheet) => sheet.file !== file);

  async function upload(file: File): Promise<void> {
    // A browser shows a refusal in mid-upload as a broken connection, and a file that it cannot read as one too.
    if (file.size > uploadBytes) {
      throw new Error(
        `${file.name} is over the limit of ${uploadBytes / 2 ** 20} MB. Remove the rows or columns that you do not need.`,
      );
    }
    const body = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} could not be read. Attach a file, and not a folder.`);
    });
    const headers = { "Content-Type": "application/octet-stream" };
    const sheet = (await (await request(routeOf(file.name), { method: "PUT", body, headers })).json()) as Sheet;
    chat.saved({ sheets: [...without(sheet.file), sheet] });
    announce(`Attached ${sheet.file}, with ${counted(sheet.rows, "row")}`);
  }

  return {
    sending,
    failures,
    clearFailures: () => setFailures([]),
    async attach(files) {
      setFailures([]);
      setSending((earlier) => [...earlier, ...files.map(({ name }) => name)]);
      for (const file of files) {
        await upload(file).catch(fail);
        setSending((names) => names.toSpliced(names.indexOf(file.name), 1));
      }
    },
    remove: ({ file }) => send("DELETE", routeOf(file)).then(() => chat.change({ sheets: without(file) }), fail),
  };
}

/** Whether files are being dragged over the window. All of it takes them, since a near miss would open the file. */
export function useDrop(onFiles: (files: File[]) => void): boolean {
  const [depth, setDepth] = useState(0);
  const latest = useRef(onFiles);
  latest.current = onFiles;
  useEffect(() => {
    const ended = new AbortController();
    const on = (type: "dragenter" | "dragover" | "dragleave" | "drop", handle?: (files: File[]) => void): void => {
      const listener = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        handle?.([...event.dataTransfer.files]);
      };
      addEventListener(type, listener, ended);
    };
    // Each element that the pointer crosses is entered before the last is left.
    on("dragenter", () => setDepth((count) => count + 1));
    on("dragleave", () => setDepth((count) => Math.max(0, count - 1)));
    on("dragover");
    on("drop", (files) => {
      setDepth(0);
      latest.current(files);
    });
    return () => ended.abort();
  }, []);
  return depth > 0;
}
