import type { VNode } from "preact";
import type { Rows } from "../../src/gateway/rows.js";
import { Button } from "../ui/button.js";
import { ScrollBox } from "../ui/scroll-box.js";
import { CellText, marked } from "./cell-text.js";
import { startOf } from "./marks.js";
import { readable } from "./shown-rows.js";
import { WholeValue } from "./whole-value.js";

/** Up to this many values of up to this length are shown large, side by side. */
const FIGURES = { count: 4, length: 32 };
const LONGEST = 200;

/** A result of one row, as a few large figures or as a list of names and values. */
export function SingleRow({ result, onOpen }: { result: Rows; onOpen: (column: number) => void }): VNode {
  const { columns, kinds } = result;
  const cells = columns.map((_, column) => readable(result.cells[0]?.[column], kinds[column]));
  const isShort = (column: number, most: number): boolean => {
    const cell = cells[column];
    return !cell || (cell.length <= most && kinds[column] !== "json");
  };
  if (cells.length === 1 && !isShort(0, FIGURES.length)) {
    return (
      <div class="record-value">
        <p class="muted small">{marked(columns[0] ?? "")}</p>
        <WholeValue cell={cells[0] ?? null} kind={kinds[0]} />
      </div>
    );
  }
  const asFigures = cells.length <= FIGURES.count && cells.every((_, column) => isShort(column, FIGURES.length));
  return (
    <ScrollBox class="record-frame" label="Row">
      <table class={asFigures ? "record-figures" : "record"}>
        <tbody>
          {cells.map((cell, column) => (
            <tr key={column}>
              <th scope="row">{marked(columns[column] ?? "")}</th>
              <td>
                <span class="record-text">
                  <CellText cell={cell && startOf(cell, LONGEST)} />
                </span>
                {!isShort(column, LONGEST) && (
                  <Button variant="ghost" size="small" icon="expand" onClick={() => onOpen(column)}>
                    Show all
                  </Button>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </ScrollBox>
  );
}
