/** Where an arrow key, Home or End moves within a row or a column of controls. Any other key gives undefined. */
export function indexAfterKey(
  event: KeyboardEvent,
  at: number,
  count: number,
  axis: "horizontal" | "vertical",
): number | undefined {
  const [back, forward] = axis === "horizontal" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
  const next = event.key === back ? at - 1 : event.key === forward ? at + 1 : { Home: 0, End: count - 1 }[event.key];
  if (next === undefined) return undefined;
  event.preventDefault();
  return (next + count) % count;
}
