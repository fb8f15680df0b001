/** What the views need to know about links. */

import type { Range } from "../math";
import type { Link } from "./replies";

/** A dependency or a wake of tasks, as opposed to a message or a link between threads. */
export function joinsTasks({ kind, fromTask, toTask }: Link): boolean {
  return (kind === "dependency" || kind === "wake") && (fromTask ?? toTask) !== null;
}

/** From its earlier end to its later. */
export function timesOf({ from, to }: Link): Range {
  const [cause, effect] = [(from ?? to)?.time ?? 0, (to ?? from)?.time ?? 0];
  return { start: Math.min(cause, effect), end: Math.max(cause, effect) };
}
