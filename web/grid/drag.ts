/** Follows the pointer until its button is let go, wherever it goes. */
export function followDrag(onMove: (event: PointerEvent) => void): void {
  const ended = new AbortController();
  addEventListener("pointermove", onMove, ended);
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => ended.abort(), ended);
}
