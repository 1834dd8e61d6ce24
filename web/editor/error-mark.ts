import { type EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

export interface SqlError {
  message: string;
  /** As PostgreSQL counts: in code points, from 1. */
  position?: unknown;
}

export const showError = StateEffect.define<SqlError | undefined>();

/** Underlines the word that an error points at, until the statement is changed. */
export const errorMark = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, state, docChanged }) {
    const effect = effects.find((one) => one.is(showError));
    if (effect) return markOf(state, effect.value);
    return docChanged ? Decoration.none : marks;
  },
  provide: (field) => [
    EditorView.decorations.from(field),
    EditorView.contentAttributes.from(field, ({ size }) => ({ "aria-invalid": String(size > 0) })),
  ],
});

function markOf({ doc }: EditorState, error: SqlError | undefined): DecorationSet {
  const sql = doc.toString().trimEnd();
  if (typeof error?.position !== "number" || sql === "") return Decoration.none;
  const offset = [...sql].slice(0, error.position - 1).join("").length;
  // "Syntax error at end of input" points past the last word.
  const from = offset < sql.length ? offset : Math.max(...[" ", "\n", "\t"].map((gap) => sql.lastIndexOf(gap))) + 1;
  const [word = " "] = /^(?:"[^"]*"|[\p{L}\p{M}\d_$.])+|^'[^']*'|^./su.exec(sql.slice(from)) ?? [];
  const mark = Decoration.mark({ class: "cm-error", attributes: { title: error.message } });
  return Decoration.set(mark.range(from, from + word.length));
}
