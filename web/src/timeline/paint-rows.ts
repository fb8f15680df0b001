/** Paints the rows: their background, states and instants. */

import { DARK_INK } from "../colours";
import { extent } from "../data/tiling";
import { FONT } from "../theme";
import { cellPicture } from "./cell-picture";
import { fitted, LABEL_MARGIN } from "./labels";
import { MARK_HEIGHT, type Row, type TrackRow } from "./layout";
import { paintCounter, paintMix } from "./paint-charts";
import { paintFunctions } from "./paint-functions";
import { fadeWaits } from "./paint-waits";
import type { Scene } from "./scene";
import { type Bar, holds, type Strip } from "./strip";
import { ticksOf } from "./ticks";
import type { Pen } from "./svg-pen";

const MARK_REACH = 4.5;
/** Of the line that stands for a rare wait. */
const RARE_WIDTH = 2;
/** A wait with less red than this is dark. */
const DARKEST_FADED = 0xc00000;
const BAND_OPACITY = 0.2;

export function paintRows(pen: Pen, scene: Scene): void {
  const { layout, height } = scene.frame;
  pen.font = FONT;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  paintPaper(pen, scene, height);
  for (const row of scene.rows) {
    if (row === layout.stuck[0]) paintPaper(pen, scene, layout.stuckHeight);
    paintRow(pen, scene, row);
  }
}

function paintPaper(pen: Pen, { frame: { scale }, theme }: Scene, height: number): void {
  pen.fillStyle = theme.paper;
  pen.fillRect(0, 0, scale.width, height);
  pen.fillStyle = theme.grid;
  for (const { time } of ticksOf(scale.range, scale.width).ticks) {
    pen.fillRect(Math.round(scale.x(time)), 0, 1, height);
  }
}

function paintRow(pen: Pen, scene: Scene, row: Row): void {
  const [{ layout, scale }, top] = [scene.frame, scene.top(row)];
  const strip = row.kind === "track" && scene.strips.get(row.id);
  if (row.kind === "counter") paintCounter(pen, scene, row);
  else if (row.kind === "group" && row.folded) paintMix(pen, scene, row);
  else if (row.kind === "group") {
    pen.fillStyle = scene.theme.heading;
    pen.fillRect(0, top, scale.width, row.height);
  } else if (strip) {
    paintLifetime(pen, scene, row, strip);
    paintFunctions(pen, scene, row, strip);
    paintCells(pen, scene, row, strip);
    paintBars(pen, scene, row, strip.bars);
    const faded = fadeWaits(pen, scene, row, strip);
    paintLabels(pen, scene, row, strip.bars, faded);
    paintBands(pen, scene, row, faded);
    paintMarks(pen, scene, row, strip);
    paintLights(pen, scene, row);
  }
  pen.fillStyle = row === layout.stuck.at(-1) ? scene.theme.faint : scene.theme.rule;
  pen.fillRect(0, top + row.height - 1, scale.width, 1);
}

/** A mark is left out where it would overlap the one before it of the same region. */
function paintMarks(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const [previous, scale] = [new Map<number, number>(), scene.scaleOf(row.id)];
  pen.strokeStyle = scene.theme.ink;
  pen.lineWidth = 0.75;
  for (const { region, time } of strip.marks) {
    const x = scale.x(time);
    if (Math.abs(x - (previous.get(region) ?? -Infinity)) < MARK_REACH) continue;
    previous.set(region, x);
    pen.fillStyle = scene.catalog.state(region).fill;
    traceMark(pen, x, scene.laneTop(row, 0));
    pen.fill();
    pen.stroke();
  }
}

/** The path of an instant's triangle, which points down at the first lane. */
export function traceMark(pen: Pen, x: number, laneTop: number): void {
  pen.beginPath();
  pen.moveTo(x - MARK_REACH, laneTop - MARK_HEIGHT + 1);
  pen.lineTo(x + MARK_REACH, laneTop - MARK_HEIGHT + 1);
  pen.lineTo(x, laneTop + 3);
  pen.closePath();
}

/** Only where tiles have arrived, since elsewhere the thread may well be in a state. */
function paintLifetime(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const { track } = row;
  if (!track.thread) return;
  pen.fillStyle = track.worker ? scene.theme.idle : scene.theme.running;
  for (const piece of strip.pieces) {
    const life = { start: Math.max(piece.start, track.start), end: Math.min(piece.end, track.end) };
    const [x, width] = scene.scaleOf(row.id).edges(life);
    if (width > 0) pen.fillRect(x, scene.laneTop(row, 0), width, scene.frame.layout.laneHeight - 1);
  }
}

function paintCells(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const scale = scene.scaleOf(row.id);
  for (const piece of strip.pieces) {
    const cells = cellPicture(scene, piece);
    const [start, end] = [
      Math.max(piece.start, scale.range.start),
      Math.min(piece.end, scale.range.end),
    ];
    if (!cells || start >= end) continue;
    const [origin, pixel] = [extent(piece.column).start, 2 ** piece.column.level];
    const [x, width] = scale.edges({ start, end });
    const [y, height] = [scene.laneTop(row, 0), cells.canvas.height];
    pen.drawImage(
      cells.canvas,
      (start - origin) / pixel,
      0,
      (end - start) / pixel,
      height,
      x,
      y,
      width,
      height,
    );
    for (const wait of cells.rare) {
      const time = origin + wait.pixel * pixel;
      if (!holds(piece, time)) continue;
      pen.fillStyle = scene.catalog.state(wait.region).fill;
      const top = scene.laneTop(row, wait.lane);
      pen.fillRect(Math.round(scale.x(time)), top, RARE_WIDTH, scene.frame.layout.laneHeight - 1);
    }
  }
}

function paintBars(pen: Pen, scene: Scene, row: TrackRow, bars: Bar[]): void {
  const [scale, height] = [scene.scaleOf(row.id), scene.frame.layout.laneHeight - 1];
  let fill = "";
  for (const bar of bars) {
    const [x, width] = scale.edges(bar);
    if (width === 0) continue;
    const state = scene.catalog.state(bar.region);
    if (fill !== state.fill) pen.fillStyle = fill = state.fill;
    // A hairline keeps neighbours of one colour apart.
    pen.fillRect(
      x,
      scene.laneTop(row, bar.lane),
      width > 5 ? width - 1 / scale.ratio : width,
      height,
    );
  }
}

function paintLabels(pen: Pen, scene: Scene, row: TrackRow, bars: Bar[], faded?: Set<Bar>): void {
  const [scale, height] = [scene.scaleOf(row.id), scene.frame.layout.laneHeight - 1];
  for (const bar of bars) {
    if (bar.end - bar.start < 20 * scale.nsPerPixel) continue;
    const [[x, width], state] = [scale.edges(bar), scene.catalog.state(bar.region)];
    const label = fitted(pen, state.name, width - 2 * LABEL_MARGIN);
    // No ink would show on both the grey and a dark colour.
    if (!label || (faded?.has(bar) && state.colour < DARKEST_FADED)) continue;
    pen.fillStyle = faded?.has(bar) ? DARK_INK : state.ink;
    pen.fillText(
      label,
      x + width / 2,
      scene.laneTop(row, bar.lane) + height / 2 + 0.5,
      width - LABEL_MARGIN,
    );
  }
}

/** Each member's part of a collective is as high as its row, so that the parts join into a band. */
function paintBands(pen: Pen, scene: Scene, row: TrackRow, faded: Set<Bar>): void {
  if (!scene.session.filter.bands.value) return;
  pen.globalAlpha = BAND_OPACITY;
  for (const { region, members } of scene.supply.bands.get("") ?? []) {
    const own = scene.shown(region) && members.find(([track]) => track === row.id);
    // A barrier in which the thread runs tasks would tint them all.
    if (
      !own ||
      [...faded].some((bar) => bar.region === region && bar.start < own[2] && own[1] < bar.end)
    )
      continue;
    const [x, width] = scene.scaleOf(row.id).edges({ start: own[1], end: own[2] });
    pen.fillStyle = scene.catalog.state(region).fill;
    pen.fillRect(x, scene.top(row), width, row.height);
  }
  pen.globalAlpha = 1;
}

/** Fades the row, and paints what is lit again. */
function paintLights(pen: Pen, scene: Scene, row: TrackRow): void {
  if (!scene.session.highlight.lit.value) return;
  const [scale, top] = [scene.scaleOf(row.id), scene.top(row)];
  pen.fillStyle = `${scene.theme.paper}b8`;
  pen.fillRect(0, top, scale.width, row.height);
  const { spans = [], stretches = [] } = scene.supply.lights.get(`${row.id}`) ?? {};
  const bars = spans.map(([lane, region, start, end]) => ({ lane, region, start, end }));
  pen.fillStyle = `${scene.theme.accent}50`;
  const marks = stretches.map(([start, end]) => scale.edges({ start, end }));
  marks.forEach(([x, width]) => pen.fillRect(x, top, Math.max(1, width), row.height));
  paintBars(pen, scene, row, bars);
  paintLabels(pen, scene, row, bars);
  pen.fillStyle = scene.theme.accent;
  for (const [x, width] of [...marks, ...bars.map((bar) => scale.edges(bar))]) {
    if (x + width >= 0 && x <= scale.width)
      pen.fillRect(x, top + 1, Math.max(2, width), MARK_HEIGHT - 3);
  }
}
