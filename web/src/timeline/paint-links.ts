/** Paints what lies over the rows: arrows, and the selection with its peers. */

import { min } from "d3-array";
import { lifeOf } from "../data/life";
import type { Link, Span, Sync, Task } from "../data/replies";
import { clamp, type Range } from "../math";
import type { Selection } from "../state/selection";
import { MARK_HEIGHT } from "./layout";
import { traceMark } from "./paint-rows";
import type { Line, Scene } from "./scene";
import type { Pen } from "./svg-pen";

/** Up to this many arrows are drawn at full strength. More fade, to let the states show. */
const CROWD = 60;
const SPAWN_DASHES = [1.5, 3];
/** With more children than this, their spawns would hide all else. */
const MAX_SPAWNS = 16;

/** Cuts a line just outside the canvas. Zoomed in, its ends can lie too far out to be drawn. */
function clip({ x0, y0, x1, y1 }: Line, width: number): Line | null {
  const [left, right] = [clamp(x0, -20, width + 20), clamp(x1, -20, width + 20)];
  if (left === right) return left === x0 ? { x0, y0, x1, y1 } : null;
  const y = (x: number) => y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
  return { x0: left, y0: y(left), x1: right, y1: y(right) };
}

function paintArrow(pen: Pen, scene: Scene, whole: Line, dashes: number[], head: number): void {
  const line = clip(whole, scene.frame.scale.width);
  if (!line) return;
  const { x0, y0, x1, y1 } = line;
  pen.setLineDash(dashes);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  pen.setLineDash([]);
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.beginPath();
  pen.moveTo(x1, y1);
  for (const side of [-0.42, 0.42]) {
    pen.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
  }
  pen.fill();
}

function dashesOf({ kind, from, to }: Link): number[] {
  if (!from || !to) return [2, 2];
  if (kind === "spawn") return SPAWN_DASHES;
  return kind === "wake" || kind === "put" || kind === "get" ? [5, 3] : [];
}

export function paintLinks(pen: Pen, scene: Scene): void {
  const selection = scene.session.selection.value;
  paintArrows(pen, scene, selection);
  const lit = scene.supply.litLinks.get("")?.links ?? [];
  pen.strokeStyle = pen.fillStyle = scene.theme.accent;
  pen.lineWidth = lit.length > CROWD ? 1 : 2;
  for (const line of lit.map((link) => scene.lineOf(link)))
    if (line) paintArrow(pen, scene, line, [], 7);
  if (selection) paintSelection(pen, scene, selection);
}

/** One that stands for many is thicker. */
function paintArrows(pen: Pen, scene: Scene, selection: Selection | null): void {
  const strength = clamp(CROWD / scene.arrows.length, 0.25, 0.85);
  const hasPeers =
    scene.session.highlight.lit.value ||
    scene.session.diagnosis.chosen.value ||
    selection?.kind === "arrow" ||
    (selection?.kind === "span" && (selection.span.wait ?? selection.task));
  pen.globalAlpha = hasPeers ? strength / 2.5 : strength;
  pen.strokeStyle = pen.fillStyle = scene.theme.ink;
  const fewest = min(scene.arrows, ({ arrow }) => arrow.count) ?? 1;
  for (const { arrow, line } of scene.arrows) {
    pen.lineWidth = strength > 0.5 ? 1 + Math.min(2, Math.log2(arrow.count / fewest) / 3) : 0.8;
    paintArrow(pen, scene, line, dashesOf(arrow.link), strength > 0.5 ? 7 : 5);
  }
  pen.globalAlpha = 1;
}

/** An arrow that stands out on any background. */
export function paintBoldArrow(pen: Pen, scene: Scene, line: Line | null, dashes: number[] = []) {
  if (!line) return;
  pen.strokeStyle = pen.fillStyle = scene.theme.paper;
  pen.lineWidth = 4;
  paintArrow(pen, scene, line, [], 12);
  pen.strokeStyle = pen.fillStyle = scene.theme.accent;
  pen.lineWidth = 2;
  paintArrow(pen, scene, line, dashes, 10);
}

function paintSelection(pen: Pen, scene: Scene, selection: Selection): void {
  const { byTrack } = scene.frame.layout;
  const paintLink = (link: Link) => paintBoldArrow(pen, scene, scene.lineOf(link), dashesOf(link));
  if (selection.kind === "row") return;
  if (selection.kind === "arrow") return paintLink(selection.arrow.link);
  if (selection.kind === "task") return paintTask(pen, scene, selection.task);
  if (selection.kind === "instant") {
    const row = byTrack.get(selection.instant.track);
    if (!row) return;
    traceMark(
      pen,
      scene.scaleOf(selection.instant.track).x(selection.instant.time),
      scene.laneTop(row, 0),
    );
    pen.strokeStyle = scene.theme.accent;
    pen.lineWidth = 2.5;
    return pen.stroke();
  }
  if (selection.kind === "activity") return;
  const { span, task } = selection;
  const row = byTrack.get(span.track);
  const [only, ...others] = span.syncs;
  if (only && others.length === 0) paintMembers(pen, scene, only, span);
  if (task) paintTask(pen, scene, task, span);
  if (row)
    outline(
      pen,
      scene,
      span,
      scene.laneTop(row, row.kind === "track" ? span.lane : 0),
      scene.theme.ink,
    );
  if (!span.moreLinks) span.links.forEach(paintLink);
  paintWait(pen, scene, span);
}

export function outline(
  pen: Pen,
  scene: Scene,
  range: Range & { track: number },
  top: number,
  colour: string,
): void {
  const [x, width] = scene.scaleOf(range.track).edges(range);
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.strokeRect(x, top, Math.max(1, width), scene.frame.layout.laneHeight - 1);
}

/** Outlines its other runs, and points from its spawn and inputs, to children and dependents. */
function paintTask(pen: Pen, scene: Scene, task: Task, own?: Span): void {
  paintLife(pen, scene, task);
  for (const run of task.runs.items) {
    const top = scene.spanTop(run.track, run);
    if (top === null || (own && run.start <= own.start && own.end <= run.end)) continue;
    outline(pen, scene, run, top, scene.theme.accent);
  }
  const children = task.children.count <= MAX_SPAWNS ? task.children.items : [];
  for (const { created: from, start: to } of [task, ...children]) {
    if (to) paintBoldArrow(pen, scene, scene.lineBetween({ from, to }, true), SPAWN_DASHES);
  }
  for (const { link } of [...task.inputs.items, ...task.dependents.items]) {
    paintBoldArrow(pen, scene, scene.lineOf(link), dashesOf(link));
  }
}

/** Its life as a thin bar, each part above the row of the run that it leads to. */
function paintLife(pen: Pen, scene: Scene, task: Task): void {
  const { waiting, eligible } = scene.theme;
  const fills = { waiting, eligible, executing: scene.catalog.state(task.entry.region).fill };
  for (const part of lifeOf(task)) {
    const row = scene.frame.layout.byTrack.get(part.track);
    if (!row) continue;
    const [x, width] = scene.scaleOf(part.track).edges(part);
    pen.fillStyle = fills[part.state];
    pen.fillRect(x, scene.top(row) + 1, width, MARK_HEIGHT - 2);
  }
}

function paintMembers(pen: Pen, scene: Scene, sync: Sync, own: Span): void {
  for (const { track, arrived, left } of sync.members) {
    const top = scene.spanTop(track, { start: arrived, end: left });
    if (top === null || (track === own.track && arrived === own.start)) continue;
    outline(pen, scene, { track, start: arrived, end: left }, top, scene.theme.accent);
  }
}

/** Points from the late peer at the moment that it ended the wait. Some have a link of their own. */
function paintWait(pen: Pen, scene: Scene, { wait, track }: Span): void {
  if (wait?.cause !== "receiver" && wait?.cause !== "member") return;
  const time = wait.until;
  const line = scene.lineBetween({ from: { track: wait.track, time }, to: { track, time } }, false);
  paintBoldArrow(pen, scene, line, [4, 3]);
}
