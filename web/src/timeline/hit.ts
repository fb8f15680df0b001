/** What lies under the pointer. */

import { least } from "d3-array";
import type { Arrow } from "../data/replies";
import { joinsTasks } from "../data/tasks";
import { clamp } from "../math";
import type { Target } from "../state/selection";
import { MARK_HEIGHT } from "./layout";
import type { Line, Scene } from "./scene";
import { type Bar, gapAt, holds, type Mark, type Share, sharesAt } from "./strip";

/** How many pixels the pointer may miss by. */
const REACH = { arrow: 3, mark: 5, cell: 2 };
/** Among more arrows than this, a state under the pointer wins, or it could never be reached. */
const CROWD = 150;

export type Hit = { target: Target } & (
  | { kind: "bar"; bar: Bar; track: number }
  | { kind: "mix"; shares: Share[] }
  | { kind: "mark"; mark: Mark }
  | { kind: "arrow"; arrow: Arrow }
);

export function distanceTo({ x0, y0, x1, y1 }: Line, x: number, y: number): number {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
}

export function hitAt(scene: Scene, x: number, y: number): Hit | null {
  const [arrow, state] = [arrowAt(scene, x, y), stateAt(scene, x, y)];
  const ofTasks = arrow?.kind === "arrow" && joinsTasks(arrow.arrow.link);
  const arrowWins = state?.kind !== "mark" && scene.arrows.length <= CROWD && !ofTasks;
  return arrowWins ? (arrow ?? state) : (state ?? arrow);
}

function arrowAt(scene: Scene, x: number, y: number): Hit | null {
  const nearest = least(scene.arrows, ({ line }) => distanceTo(line, x, y));
  if (!nearest || distanceTo(nearest.line, x, y) > REACH.arrow) return null;
  return { kind: "arrow", arrow: nearest.arrow, target: { kind: "arrow", arrow: nearest.arrow } };
}

function stateAt(scene: Scene, x: number, y: number): Hit | null {
  const { layout, scroll } = scene.frame;
  const depth = y + scroll;
  const [row] = layout.between(depth, depth + 1);
  const strip = row?.kind === "track" && scene.strips.get(row);
  if (!strip) return null;
  const [track, time, lane] = [row.id, scene.time(x), layout.laneAt(row, depth)];

  const miss = (mark: Mark) => Math.abs(scene.x(mark.time) - x);
  const mark = depth < row.top + MARK_HEIGHT + 3 && least(strip.marks, miss);
  if (mark && miss(mark) <= REACH.mark) {
    const probe = { track, time: mark.time, tolerance: scene.nsPerPixel };
    return { kind: "mark", mark, target: { kind: "instant", probe } };
  }

  const bar = strip.bars.find((bar) => bar.lane === lane && holds(bar, time));
  if (bar) {
    const probe = { track, time: Math.floor(time), tolerance: 0 };
    return { kind: "bar", bar, track, target: { kind: "span", probe, lane } };
  }

  for (const offset of [0, -REACH.cell, REACH.cell]) {
    const shares = sharesAt(strip, scene.time(x + offset))
      .filter((share) => share.lane === lane && scene.shown(share.region))
      .sort((a, b) => b.share - a.share);
    if (shares.length === 0) continue;
    const { start, end } = gapAt(strip, lane, scene.time(x + offset));
    const tolerance = Math.floor((end - start) / 2);
    const probe = { track, time: start + tolerance, tolerance };
    return { kind: "mix", shares, target: { kind: "span", probe, lane } };
  }
  return null;
}
