import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  closeCompletion,
  insertCompletionText,
  pickedCompletion,
  selectedCompletion,
} from "@codemirror/autocomplete";
import type { EditorView } from "@codemirror/view";
import { get } from "../api/client.js";
import { token } from "../api/token.js";
import { type Completer, completerFor, type Option, type Table } from "./completion.js";

const FRESH_MS = 60_000;

let kept: { login: unknown; at: number; completer: Promise<Completer> } | undefined;

/** All editors share one copy of the schema, which belongs to one login. Without it, keywords still complete. */
export function loadCompleter(): Promise<Completer> {
  if (kept && kept.login === token.value && Date.now() - kept.at < FRESH_MS) return kept.completer;
  const completer = get<{ tables: Table[] }>("/api/schema").then(
    ({ tables }) => completerFor(tables),
    () => {
      kept = undefined;
      return completerFor([]);
    },
  );
  kept = { login: token.value, at: Date.now(), completer };
  return completer;
}

export async function completeSql({ state, pos, explicit }: CompletionContext): Promise<CompletionResult | null> {
  const found = (await loadCompleter())(state.doc.toString(), pos);
  if (!found) return null;
  const { from, quoted, qualifiers, expects, options } = found;
  if (from === pos && !explicit && !quoted && qualifiers.length === 0) return null;

  const apply = (view: EditorView, picked: Completion, start: number, end: number): void => {
    // An option brings its own quotes, where it needs any.
    const isClosed = quoted && view.state.sliceDoc(end, end + 1) === '"';
    const change = insertCompletionText(
      view.state,
      (picked as Option).sql,
      start - Number(quoted),
      end + Number(isClosed),
    );
    view.dispatch({ ...change, annotations: pickedCompletion.of(picked) });
  };
  return {
    from,
    options: options.map((option) => ({ ...option, apply })),
    // Which keywords are offered depends on what is typed. A list of tables is long, and does not.
    validFor: expects === "table" && !quoted ? /^[\p{L}\p{M}\d_$]*$/u : undefined,
  };
}

/** After a name that is typed in full, Enter starts a new line as it would with no list open. */
export function closeIfTyped(view: EditorView): boolean {
  const { state } = view;
  const sql = (selectedCompletion(state) as Option | null)?.sql;
  const { head } = state.selection.main;
  if (sql && state.sliceDoc(Math.max(0, head - sql.length), head).toLowerCase() === sql.toLowerCase())
    closeCompletion(view);
  return false;
}
