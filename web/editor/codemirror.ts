import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching } from "@codemirror/language";
import { Annotation, EditorState, Prec } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, placeholder } from "@codemirror/view";
import { KEYWORDS } from "../../src/render/sql-tokens.js";
import { closeIfTyped, completeSql, loadCompleter } from "./completion-source.js";
import { errorMark, type SqlError, showError } from "./error-mark.js";
import { THEME } from "./theme.js";

/** lang-sql's keywords include `name`, `id` and `value`, which would colour half of a statement's columns. */
const DIALECT = SQLDialect.define({ ...PostgreSQL.spec, keywords: [...KEYWORDS].join(" ") });

const fromOutside = Annotation.define<true>();

interface EditorOptions {
  value: string;
  label: string;
  placeholder: string | undefined;
  onChange: (sql: string) => void;
  /** Returns whether there is anything to run it. */
  onRun: (sql: string) => boolean;
}

export interface Editor {
  setValue: (sql: string) => void;
  setError: (error: SqlError | undefined) => void;
  focus: (selection?: { anchor: number; head: number }) => void;
  destroy: () => void;
}

/** In a shadow root CodeMirror adopts its style sheets. Elsewhere it adds a <style>, which the page's policy forbids. */
export function createEditor(host: HTMLElement, options: EditorOptions): Editor {
  const root = host.attachShadow({ mode: "open" });
  const run = (view: EditorView): boolean => {
    closeCompletion(view);
    return options.onRun(view.state.doc.toString());
  };
  const view = new EditorView({
    root,
    parent: root,
    doc: options.value,
    selection: { anchor: options.value.length },
    extensions: [
      // First, to come before the keys of the completion list.
      Prec.highest(
        keymap.of([
          { key: "Ctrl-Enter", run },
          { key: "Meta-Enter", run },
          { key: "Enter", run: closeIfTyped },
        ]),
      ),
      DIALECT,
      THEME,
      errorMark,
      history(),
      bracketMatching(),
      closeBrackets(),
      highlightSpecialChars({ addSpecialChars: /[\u00a0\u202a-\u202e\u2066-\u2069]/ }),
      autocompletion({ override: [completeSql], icons: false }),
      placeholder(options.placeholder ?? ""),
      EditorView.lineWrapping,
      // A carriage return inside a string is part of its value. Only pasted line ends are made plain.
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((text) => text.replaceAll("\r\n", "\n")),
      // The explicit tabindex tells checkers that the scrolling box around it can be reached by keyboard.
      EditorView.contentAttributes.of({ "aria-label": options.label, tabindex: "0" }),
      // Tab takes a completion if one is offered, and otherwise leaves the editor.
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions.some((one) => one.annotation(fromOutside)))
          options.onChange(state.doc.toString());
      }),
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.domEventObservers({ focus: () => void loadCompleter() }),
    ],
  });
  return {
    setValue(sql) {
      if (sql === view.state.doc.toString()) return;
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: sql },
        selection: { anchor: sql.length },
        annotations: fromOutside.of(true),
      });
    },
    setError(error) {
      view.dispatch({ effects: showError.of(error) });
      const { value, from } = view.state.field(errorMark).iter();
      if (value) view.dispatch({ effects: EditorView.scrollIntoView(from) });
    },
    focus(selection) {
      view.dispatch({ selection });
      view.focus();
    },
    destroy: () => view.destroy(),
  };
}

/** Left to itself, Chromium carries the replaced text's colour over in a style attribute, which the policy forbids. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || data === null) return false;
  // The browser's own event comes a task late, so CodeMirror may not have heard of the selection yet.
  document.dispatchEvent(new Event("selectionchange"));
  const { state } = view;
  const { from, to } = state.selection.main;
  if (from === to) return false;
  const typed = state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  const isHandled = state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, () => typed));
  if (!isHandled) view.dispatch(typed);
  return true;
}
