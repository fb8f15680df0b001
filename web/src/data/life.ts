import type { Range } from "../math";
import type { Task } from "./replies";

export interface Stretch extends Range {
  state: "waiting" | "eligible" | "executing";
  /** That of the run that it leads to. */
  track: number;
}

/** A task's states in order, around the runs that are listed. None is empty. */
export function lifeOf({ created, start, runs }: Task): Stretch[] {
  const [first] = runs.items;
  let now = first && first.start !== start?.time ? first.eligible : created.time;
  return runs.items.flatMap((run) => {
    const ends = { waiting: run.eligible, eligible: run.start, executing: run.end };
    return Object.entries(ends).flatMap(([state, end]) => {
      if (end <= now) return [];
      const stretch = { state, track: run.track, start: now, end } as Stretch;
      now = end;
      return stretch;
    });
  });
}
