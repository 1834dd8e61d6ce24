import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Figure } from "../../src/render/figures.js";
import { ScrollBox } from "../ui/scroll-box.js";

/** Charts as the server drew them. They are inline SVG, so their text is text, and takes the page's colour. */
export function ChartView({ figures }: { figures: Figure[] }): VNode {
  return (
    <ScrollBox class="chart" label="Chart">
      {figures.map((figure, index) => (
        <ChartFigure key={index} {...figure} />
      ))}
    </ScrollBox>
  );
}

function ChartFigure({ title, description, svgs }: Figure): VNode {
  const [id, ref] = [useId(), useRef<HTMLDivElement>(null)];
  useLayoutEffect(() => {
    const pictures = ref.current as HTMLDivElement;
    // render/svg-chart.ts escapes every name and value, and the page's policy would stop a script even so.
    pictures.innerHTML = svgs.join("");
    for (const svg of pictures.children) svg.setAttribute("aria-describedby", id);
  }, [svgs]);
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <div ref={ref} />
      <p id={id} hidden>
        {description}
      </p>
    </figure>
  );
}
