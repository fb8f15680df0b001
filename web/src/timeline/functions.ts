/** The sampled functions of a thread, in the stretches where it is in no state. */

import type { Range } from "../math";
import type { Scene } from "./scene";
import { byEnd, type Strip } from "./strip";

/** A stretch in which one function had the most samples. */
export interface Sampled extends Range {
  /** The processor time that its samples stand for. */
  weight: number;
  /** The heaviest few with their weights, that one first. */
  functions: [string, number][];
}

/** The parts of the track's sampled stretches that no bar of its first lane covers. */
export function blankStretches(
  { supply, session }: Scene,
  track: number,
  strip: Strip,
): (Range & { whole: Sampled })[] {
  const known = session.filter.functions.value ? supply.functions.get(`${track}`) : undefined;
  const bars = strip.lanes[0] ?? [];
  return (known?.stretches ?? []).flatMap(([start, end, weight, named]) => {
    const functions = named.map(([place, own]): [string, number] => [
      known?.names[place] ?? "",
      own,
    ]);
    const [whole, parts] = [{ start, end, weight, functions }, [] as Range[]];
    let from = start;
    for (let at = byEnd.right(bars, start), bar; (bar = bars[at]) && bar.start < end; at++) {
      parts.push({ start: from, end: bar.start });
      from = bar.end;
    }
    parts.push({ start: from, end });
    return parts.flatMap((part) => (part.start < part.end ? [{ ...part, whole }] : []));
  });
}
