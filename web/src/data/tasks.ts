/** What the views need to know about tasks' links. */

import type { Link } from "./replies";

/** A dependency or a wake of tasks, as opposed to a message or a link between threads. */
export function joinsTasks({ kind, fromTask, toTask }: Link): boolean {
  return (kind === "dependency" || kind === "wake") && (fromTask ?? toTask) !== null;
}
