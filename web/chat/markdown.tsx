import "./markdown.css";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import { SqlBlock } from "../ui/sql-block.js";
import { OutsideLink } from "./outside-link.js";

/** Whether a piece of the text is part of a value in the rows. */
type IsValue = (text: string) => boolean;

/** Markup that drops characters, and that a value may hold by chance: `__init__`, `2*3*4`, `\\server`. */
const LOSSY = new Set(["strong", "em", "del", "escape", "codespan", "link", "image", "heading"]);

/** Some inputs take a Markdown lexer quadratic time, and no model's answer is so long. */
const LONGEST = 50_000;

/**
 * A model's text. Rows can steer what a model writes, so it becomes elements of our choosing and never HTML, and
 * nothing in it makes a request. Where it quotes a value from `results`, the value is shown as it is.
 */
export function Markdown({ text, results }: { text: string; results?: Rows[] }): VNode {
  const content = useMemo(() => {
    const isValue: IsValue = (piece) =>
      results?.some(({ cells }) => cells.some((row) => row.some((cell) => cell?.includes(piece)))) ?? false;
    try {
      if (text.length <= LONGEST) return render(Lexer.lex(text, { gfm: true, breaks: true }), isValue);
    } catch {
      // Nested too deeply for the stack.
    }
    return <p class="markdown-plain">{text}</p>;
  }, [text, results]);
  return <div class="markdown">{content}</div>;
}

function render(tokens: Token[], isValue: IsValue): ComponentChildren {
  return tokens.map((token) => renderToken(token as MarkedToken, isValue));
}

function renderToken(token: MarkedToken, isValue: IsValue): ComponentChildren {
  const isAddress = token.type === "link" && token.raw === token.text;
  if (LOSSY.has(token.type) && !isAddress && isValue(token.raw.trim())) return token.raw;
  const inner = (): ComponentChildren => render(("tokens" in token && token.tokens) || [], isValue);
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p dir="auto">{inner()}</p>;
    case "heading":
      // The page's outline is its questions, which a model's headings would upset.
      return (
        <p dir="auto">
          <strong>{inner()}</strong>
        </p>
      );
    case "text":
      return token.tokens ? inner() : token.raw;
    case "escape":
      return token.text;
    case "strong":
      return <strong>{inner()}</strong>;
    case "em":
      return <em>{inner()}</em>;
    case "del":
      // One tilde means "about".
      return token.raw.startsWith("~~") ? <del>{inner()}</del> : token.raw;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return /^(sql|postgres)/i.test(token.lang ?? "") ? (
        <SqlBlock sql={token.text} />
      ) : (
        <pre class="markdown-code">{token.text}</pre>
      );
    case "blockquote":
      return <blockquote>{inner()}</blockquote>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "list":
      return renderList(token, isValue);
    case "table":
      return renderTable(token, isValue);
    case "link":
      return /^https?:\/\//i.test(token.href) ? <OutsideLink href={token.href}>{inner()}</OutsideLink> : token.raw;
    case "image":
      return <span class="muted">[Image not shown{token.text && `: ${token.text}`}]</span>;
    default:
      return <span class="markdown-plain">{token.raw}</span>;
  }
}

function renderList({ ordered, items }: Tokens.List, isValue: IsValue): VNode {
  // Each item keeps its own number, which may be a year or an id.
  const rendered = items.map(({ raw, task, checked, tokens }) => (
    <li dir="auto" value={ordered ? Number.parseInt(raw, 10) : undefined}>
      {task && (checked ? "[x] " : "[ ] ")}
      {render(tokens, isValue)}
    </li>
  ));
  return ordered ? <ol>{rendered}</ol> : <ul>{rendered}</ul>;
}

function renderTable({ header, rows }: Tokens.Table, isValue: IsValue): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls sideways, which a keyboard must be able to do.
    <div class="markdown-table" tabIndex={0}>
      <table class="table">
        <thead>
          <tr>
            {header.map(({ tokens, align }) => (
              <th data-align={align}>{render(tokens, isValue)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map(({ tokens, align }) => (
                <td data-align={align}>{render(tokens, isValue)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
