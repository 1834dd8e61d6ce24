import type { Cell } from "../gateway/rows.js";

// An image is a whole row as the server prints it, `(1,"a b",)`. Cast back to the table's type it gives the very same
// values, whatever their types, so pgtalk takes one apart only to show it or to compare it.

/** Where one version of a row lies: the oid of its table or partition, and its ctid. */
export interface Place {
  rel: string;
  tid: string;
}

export interface Version extends Place {
  image: string;
}

export function placeKey({ rel, tid }: Place): string {
  return rel + tid;
}

export function cellsOf(image: string): Cell[] {
  const cells: Cell[] = [];
  for (let start = 1; start < image.length; ) {
    let end = start;
    if (image[start] === '"') {
      do end = image.indexOf('"', end + 1) + 1;
      while (image[end] === '"');
      cells.push(image.slice(start + 1, end - 1).replace(/(["\\])\1/g, "$1"));
    } else {
      end = image.indexOf(",", start);
      if (end < 0) end = image.length - 1;
      cells.push(end === start ? null : image.slice(start, end));
    }
    start = end + 1;
  }
  return cells;
}

/** The positions at which two images differ. */
export function differences(one: string, other: string): number[] {
  const cells = cellsOf(other);
  return cellsOf(one).flatMap((cell, index) => (cell === cells[index] ? [] : index));
}

/** A parameter that holds any number of values. */
export function arrayOf(values: string[]): string {
  return `{${values.map((value) => `"${value.replace(/["\\]/g, "\\$&")}"`).join(",")}}`;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
