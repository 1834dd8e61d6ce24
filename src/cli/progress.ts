import type { AgentEvent, Emit } from "../agent/events.js";
import { counted, isLive, screenOf, showStatus, tell } from "./screen.js";

const STALE = "The schema has changed since pgtalk read it. In a chat, /refresh-schema reads it again.";

/** A model's slips pass unseen on a terminal. A query that was stopped does not, since the answer may lack it. */
const STOPPED = /_timeout$|_refused$|^(too_costly|read_only|permission_denied|result_too_large)$/;

/** Shows events on stderr: what passes as a spinner on a terminal, and all else as plain lines. */
export function progress(showToolCalls: boolean): Emit {
  const live = isLive(process.stderr);
  const told = new Set<string>();
  const once = (key: string): boolean => told.size < told.add(key).size;
  const step = (text: string): void => {
    if (showToolCalls || !live) tell(text);
  };

  return (event) => {
    let doing = "Thinking";
    switch (event.type) {
      case "model":
        tell(`Model: ${event.name}`);
        break;
      case "thinking":
        if (showToolCalls) tell(event.text);
        break;
      case "tool":
        if (showToolCalls) tell(`Tool: ${event.name} ${JSON.stringify(event.input ?? {})}`);
        break;
      case "query":
        doing = `Running: ${event.sql.replace(/\s+/g, " ").trim()}`;
        step(doing);
        break;
      case "result":
        if (event.error !== undefined && STOPPED.test(event.code)) tell(outcomeOf(event));
        else step(outcomeOf(event));
        break;
      case "repair":
        step(`Revised: ${event.text}`);
        break;
      case "stale_schema":
        if (once(STALE)) tell(STALE, "yellow");
        break;
      case "notice":
        tell(event.text, "yellow");
        break;
      case "progress": {
        const share = event.total > 0 ? Math.min(1, event.done / event.total) : 0;
        const tenths = `${event.label}: ${Math.floor(share * 10) * 10}%`;
        if (!live && once(tenths)) tell(tenths);
        if (live && share < 1) doing = `${bar(share)} ${Math.floor(share * 100)}% ${event.label}`;
        break;
      }
    }
    showStatus(doing);
  };
}

function outcomeOf(event: Extract<AgentEvent, { type: "result" }>): string {
  if (event.error !== undefined) return `Failed: ${event.error}`;
  return `${counted(event.rowCount, "row")}${event.truncated ? ", cut short" : ""}`;
}

function bar(share: number): string {
  const width = Math.floor(Math.min(20, screenOf(process.stderr).width / 4));
  return "█".repeat(Math.floor(share * width)).padEnd(width, "░");
}
