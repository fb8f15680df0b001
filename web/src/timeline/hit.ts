/** What lies under the pointer. */

import { least } from "d3-array";
import { layersOf } from "../data/layers";
import type { Arrow } from "../data/replies";
import { valueAt } from "../data/series";
import { joinsTasks } from "../data/links";
import { clamp } from "../math";
import type { Target } from "../state/selection";
import { blankStretches, type Sampled } from "./functions";
import { MARK_HEIGHT, type Row } from "./layout";
import type { Line, Scene } from "./scene";
import { type Bar, gapAt, holds, type Mark, type Share, sharesAt } from "./strip";

/** How many pixels the pointer may miss by. */
const REACH = { arrow: 3, mark: 5, cell: 2 };
/** Among more arrows than this, a state under the pointer wins, or it could never be reached. */
const CROWD = 150;

/** A group's states, a counter's values, or a thread's sampled functions. */
type ChartHit =
  | { kind: "functions"; stretch: Sampled }
  | { kind: "group"; key: string; layers: { name: string; fill: string; share: number }[] }
  | { kind: "counter"; counter: number; values: [number, number] };

export type Hit = ChartHit | EventHit;

type EventHit = { target: Target } & (
  | { kind: "bar"; bar: Bar; track: number }
  | { kind: "mix"; shares: Share[]; stretch: Sampled | undefined }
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
  const crowd = scene.supply.litLinks.get("") ? 0 : scene.arrows.length;
  const arrowWins = state?.kind !== "mark" && crowd <= CROWD && !ofTasks;
  return arrowWins || state?.kind === "functions" ? (arrow ?? state) : (state ?? arrow);
}

function arrowAt(scene: Scene, x: number, y: number): Hit | null {
  const lit = scene.supply.litLinks.get("")?.links.flatMap((link) => {
    const line = scene.lineOf(link);
    return line ? { arrow: { link, count: 1 }, line } : [];
  });
  const nearest = least(lit ?? scene.arrows, ({ line }) => distanceTo(line, x, y));
  if (!nearest || distanceTo(nearest.line, x, y) > REACH.arrow) return null;
  return { kind: "arrow", arrow: nearest.arrow, target: { kind: "arrow", arrow: nearest.arrow } };
}

export function rowAt(scene: Scene, y: number): Row | undefined {
  return scene.rows.findLast((row) => scene.top(row) <= y && y < scene.top(row) + row.height);
}

function chartAt({ supply, catalog, theme, hidden }: Scene, row: Row, time: number): Hit | null {
  if (row.kind === "counter") {
    const series = supply.counters.get(`${row.id}`);
    const values = series && valueAt(series, time);
    return values ? { kind: "counter", counter: row.id, values } : null;
  }
  const mix = row.kind === "group" && row.folded && supply.mixes.get(row.key);
  if (!mix) return null;
  const column = Math.floor((time - mix.start) / mix.width);
  const layers = layersOf(mix, catalog, theme, hidden).map((it) => ({
    ...it,
    share: (it.values[column] ?? 0) / mix.threads,
  }));
  return {
    kind: "group",
    key: row.key,
    layers: layers.filter((it) => it.share > 0).sort((a, b) => b.share - a.share),
  };
}

function stateAt(scene: Scene, x: number, y: number): Hit | null {
  const row = rowAt(scene, y);
  if (!row) return null;
  const [scale, strip] = [scene.scaleOfRow(row), row.kind === "track" && scene.strips.get(row.id)];
  if (row.kind !== "track" || !strip) return chartAt(scene, row, scale.time(x));
  const [track, time] = [row.id, scale.time(x)];
  const lane = Math.floor((y - scene.laneTop(row, 0)) / scene.frame.layout.laneHeight);

  const miss = (mark: Mark) => Math.abs(scale.x(mark.time) - x);
  const mark = y < scene.top(row) + MARK_HEIGHT + 3 && least(strip.marks, miss);
  if (mark && miss(mark) <= REACH.mark) {
    const probe = { track, time: mark.time, tolerance: scale.nsPerPixel };
    return { kind: "mark", mark, target: { kind: "instant", probe } };
  }

  const bar = strip.bars.find((bar) => bar.lane === lane && holds(bar, time));
  if (bar) {
    const probe = { track, time: Math.floor(time), tolerance: 0 };
    return { kind: "bar", bar, track, target: { kind: "span", probe, lane } };
  }

  const sampled = () =>
    lane === 0
      ? blankStretches(scene, track, strip).find((it) => holds(it, time))?.whole
      : undefined;
  for (const offset of [0, -REACH.cell, REACH.cell]) {
    const shares = sharesAt(strip, scale.time(x + offset))
      .filter((share) => share.lane === lane && scene.shown(share.region))
      .sort((a, b) => b.share - a.share);
    if (shares.length === 0) continue;
    const { start, end } = gapAt(strip, lane, scale.time(x + offset));
    const tolerance = Math.floor((end - start) / 2);
    const probe = { track, time: start + tolerance, tolerance };
    return { kind: "mix", shares, target: { kind: "span", probe, lane }, stretch: sampled() };
  }
  const stretch = sampled();
  return stretch ? { kind: "functions", stretch } : null;
}
