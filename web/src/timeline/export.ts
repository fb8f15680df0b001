/** The timeline as a picture of its own, with its axis, its names and a legend. */

import type { State } from "../data/catalog";
import { CELL } from "../data/tile";
import { capital, moment } from "../format";
import { PNG_SCALE, type PictureKind } from "../save";
import type { Row } from "./layout";
import { fitted } from "./labels";
import { paintCauses } from "./paint-causes";
import { paintLinks } from "./paint-links";
import { paintRows } from "./paint-rows";
import type { Scene } from "./scene";
import type { Stage } from "./stage";
import { ticksOf } from "./ticks";
import { type Pen, SvgPen } from "./svg-pen";

const [NAMES, AXIS, LEGEND] = [150, 24, 26];

function nameOf({ catalog }: Scene, row: Row): string {
  if (row.kind === "counter") return catalog.overview.counters[row.id]?.name ?? "";
  if (row.kind === "track") return capital(catalog.trackName(row.id));
  return typeof row.name === "number" ? capital(catalog.processName(row.name)) : row.name[0];
}

/** Those on screen, the ones with the most time first. */
function statesOf({ strips, rows, supply, catalog, hidden }: Scene): State[] {
  const times = new Map<State, number>();
  const add = (region = 0, time = 0) =>
    times.set(catalog.state(region), (times.get(catalog.state(region)) ?? 0) + time);
  for (const { bars, pieces } of strips.values()) {
    bars.forEach(({ region, start, end }) => add(region, end - start));
    for (const { cells } of pieces.map(({ tile }) => tile)) {
      for (let at = 0; at < cells.length; at += CELL) add(cells[at + 1], cells[at + 2]);
    }
  }
  rows.forEach(({ key }) => supply.mixes.get(key)?.states.forEach(([region]) => add(region)));
  return [...times]
    .sort((a, b) => b[1] - a[1])
    .flatMap(([state]) => (hidden.has(state) ? [] : state));
}

function paint(pen: Pen, scene: Scene, height: number): void {
  const { theme, frame } = scene;
  const { scale } = frame;
  pen.translate(NAMES, AXIS);
  paintRows(pen, scene);
  paintLinks(pen, scene);
  paintCauses(pen, scene);
  const cover = (x: number, y: number, width: number, height: number) => {
    pen.fillStyle = theme.heading;
    pen.fillRect(x, y, width, height);
    pen.fillStyle = theme.ink;
  };
  pen.textAlign = "left";
  cover(-NAMES, 0, NAMES, height);
  for (const row of scene.rows) {
    const [left, top] = [8 + 10 * row.depth, scene.top(row)];
    cover(-NAMES, top, NAMES, row.height);
    pen.fillText(
      fitted(pen, nameOf(scene, row), NAMES - left - 4),
      left - NAMES,
      top + row.height / 2,
    );
  }
  cover(-NAMES, -AXIS, NAMES + scale.width, AXIS);
  const { origin, ticks } = ticksOf(scale.range, scale.width);
  if (origin > 0) pen.fillText(moment(origin), 8 - NAMES, -AXIS / 2);
  for (const { time, label } of ticks) {
    pen.fillRect(Math.round(scale.x(time)), -AXIS / 2, 1, AXIS / 2);
    pen.fillText(label, scale.x(time) + 4, -AXIS / 2);
  }
  cover(-NAMES, height, NAMES + scale.width, LEGEND);
  let x = 8 - NAMES;
  for (const { name, fill } of statesOf(scene)) {
    const label = fitted(pen, name, 200);
    const width = 28 + pen.measureText(label).width;
    if (x + width > scale.width) break;
    pen.fillStyle = fill;
    pen.fillRect(x, height + 8, 10, 10);
    pen.fillStyle = theme.ink;
    pen.fillText(label, x + 14, height + LEGEND / 2);
    x += width;
  }
}

export function timelinePicture(
  stage: Stage,
  kind: PictureKind,
): SVGSVGElement | HTMLCanvasElement | null {
  const scene = stage.scene.value;
  if (!scene) return null;
  const rows = Math.min(scene.frame.height, scene.frame.layout.height);
  const [width, height] = [NAMES + scene.frame.scale.width, AXIS + rows + LEGEND];
  if (kind === "svg") {
    const pen = new SvgPen(width, height);
    paint(pen, scene, rows);
    return pen.svg;
  }
  const canvas = Object.assign(document.createElement("canvas"), {
    width: width * PNG_SCALE,
    height: height * PNG_SCALE,
  });
  const pen = canvas.getContext("2d");
  pen?.scale(PNG_SCALE, PNG_SCALE);
  if (pen) paint(pen, scene, rows);
  return canvas;
}
