import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

/** Custom properties reach into a shadow root, so the page's tokens give both themes. */
export const THEME: Extension = [
  EditorView.theme({
    "&": { maxHeight: "var(--most-height)" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "inherit", lineHeight: "inherit", overflow: "auto" },
    ".cm-content": { minHeight: "var(--least-height)", padding: "0.6rem 0", caretColor: "var(--text)" },
    ".cm-line": { padding: "0 0.85rem" },
    ".cm-placeholder": { color: "var(--muted)" },
    ".cm-specialChar": { color: "var(--danger)" },
    "&.cm-focused .cm-matchingBracket": {
      backgroundColor: "var(--accent-soft)",
      outline: "1px solid var(--accent-border)",
    },
    "&.cm-focused .cm-nonmatchingBracket": { backgroundColor: "var(--danger-soft)" },
    ".cm-error": {
      backgroundColor: "var(--danger-soft)",
      textDecoration: "underline wavy var(--danger)",
      textDecorationSkipInk: "none",
      textUnderlineOffset: "3px",
    },
    ".cm-tooltip": {
      padding: "0.25rem",
      border: "1px solid var(--border)",
      borderRadius: "var(--radius)",
      backgroundColor: "var(--surface)",
      boxShadow: "var(--shadow)",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": {
      maxWidth: "min(32rem, 88vw)",
      maxHeight: "14rem",
      fontFamily: "inherit",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
      display: "flex",
      alignItems: "baseline",
      justifyContent: "space-between",
      gap: "1.5rem",
      padding: "0.35rem 0.5rem",
      borderRadius: "5px",
    },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-soft)", color: "var(--text)" },
    ".cm-completionMatchedText": { color: "var(--accent-text)", fontWeight: "600", textDecoration: "none" },
    ".cm-completionDetail": { color: "var(--muted)", font: "0.75rem var(--font)" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.null, tags.bool], color: "var(--sql-keyword)" },
      { tag: tags.string, color: "var(--sql-string)" },
      { tag: tags.special(tags.string), color: "inherit" },
      { tag: tags.number, color: "var(--sql-number)" },
      { tag: tags.comment, color: "var(--sql-comment)" },
    ]),
  ),
];
