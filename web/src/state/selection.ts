import type { Arrow, Instant, Link, Point, Span } from "../data/replies";
import type { Probe, Source } from "../data/source";
import type { Range } from "../math";

/** Something that the user pointed at, before it is looked up. */
export type Target =
  | { kind: "span"; probe: Probe; lane?: number }
  | { kind: "instant"; probe: Probe }
  | { kind: "arrow"; arrow: Arrow };

export type Selection =
  | { kind: "span"; span: Span }
  | { kind: "instant"; instant: Instant }
  | { kind: "arrow"; arrow: Arrow; sender: Span | null; receiver: Span | null };

/** The deepest span that runs at a point. */
export function spanTarget({ track, time }: Point): Target {
  return { kind: "span", probe: { track, time, tolerance: 0 } };
}

/** A link ends as its call returns, which is just outside that call. */
export function justBefore({ track, time }: Point): Point {
  return { track, time: time - 1 };
}

export async function lookUp(source: Source, target: Target): Promise<Selection | null> {
  switch (target.kind) {
    case "span": {
      const span = await source.span(target.probe, target.lane);
      return span && { kind: "span", span };
    }
    case "instant": {
      const instant = await source.instant(target.probe);
      return instant && { kind: "instant", instant };
    }
    case "arrow": {
      const { from, to } = target.arrow.link;
      const at = (point: Point | null) => point && source.span({ ...point, tolerance: 0 });
      const [sender, receiver] = await Promise.all([at(from), at(to && justBefore(to))]);
      return { ...target, sender, receiver };
    }
  }
}

function endsOf({ from, to }: Link): Point[] {
  return [from, to].filter((point) => point !== null);
}

/** Where a selection is. */
export function placeOf(selection: Selection): Range & { track: number | undefined } {
  switch (selection.kind) {
    case "span":
      return selection.span;
    case "instant": {
      const { track, time } = selection.instant;
      return { track, start: time, end: time };
    }
    case "arrow": {
      const ends = endsOf(selection.arrow.link);
      const times = ends.map((end) => end.time);
      return { track: ends[0]?.track, start: Math.min(...times), end: Math.max(...times) };
    }
  }
}
