/** A counter's values as steps: each holds until the next. */

import { bisector, max, min } from "d3-array";
import type { Series } from "./replies";

const byColumn = bisector((value: Series["values"][number]) => value[0]);

/** The least and greatest in the column at a time. Both are the last before, if it has none. */
export function valueAt(
  { start, width, before, values }: Series,
  time: number,
): [number, number] | null {
  const column = Math.floor((time - start) / width);
  const found = values[byColumn.right(values, column) - 1];
  if (found) return found[0] === column ? [found[1], found[2]] : [found[3], found[3]];
  return before === null ? null : [before, before];
}

/** What an axis must span. It holds 0. */
export function boundsOf({ before, values }: Series): [number, number] {
  const low = Math.min(0, before ?? 0, min(values, (it) => it[1]) ?? 0);
  const high = Math.max(0, before ?? 0, max(values, (it) => it[2]) ?? 0);
  return [low, high > low ? high : low + 1];
}

/** The corners of its line until `end`, as times and values. */
export function cornersOf(
  { start, width, before, values }: Series,
  end: number,
): [number, number][] {
  const corners: [number, number][] = before === null ? [] : [[start, before]];
  for (const [column, ...steps] of values) {
    const [time, held] = [start + column * width, corners.at(-1)?.[1] ?? steps[0]];
    for (const value of steps[0] < steps[1] ? [held, ...steps] : [held, steps[2]])
      corners.push([time, value]);
  }
  const last = corners.at(-1);
  return last && last[0] < end ? [...corners, [end, last[1]]] : corners;
}
