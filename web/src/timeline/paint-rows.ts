/** Paints the rows: their background, states and instants. */

import { LRUCache } from "lru-cache";
import { THEME } from "../colours";
import { extent } from "../data/tiling";
import { cellPicture } from "./cell-picture";
import { MARK_HEIGHT, type TrackRow } from "./layout";
import { fadeWaits } from "./paint-waits";
import type { Scene } from "./scene";
import type { Strip } from "./strip";
import { ticksOf } from "./ticks";

type Pen = CanvasRenderingContext2D;

const LABEL_MARGIN = 4;
const MARK_REACH = 4.5;
const textWidths = new LRUCache<string, number>({ max: 4096 });

export function paintRows(pen: Pen, scene: Scene): void {
  const { range, width, height, scroll } = scene.frame;
  pen.fillStyle = THEME.paper;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = THEME.grid;
  for (const { time } of ticksOf(range, width).ticks) {
    pen.fillRect(Math.round(scene.x(time)), 0, 1, height);
  }
  for (const row of scene.rows) {
    if (row.kind === "heading") {
      pen.fillStyle = THEME.heading;
      pen.fillRect(0, row.top - scroll, width, row.height);
    }
    pen.fillStyle = THEME.rule;
    pen.fillRect(0, row.top + row.height - scroll - 1, width, 1);
  }
  pen.font = THEME.font;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  for (const [row, strip] of scene.strips) {
    paintLifetime(pen, scene, row, strip);
    paintCells(pen, scene, row, strip);
    paintBars(pen, scene, row, strip);
    paintMarks(pen, scene, row, strip);
  }
}

/** A mark is left out where it would overlap the one before it of the same region. */
function paintMarks(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const previous = new Map<number, number>();
  pen.strokeStyle = THEME.ink;
  pen.lineWidth = 0.75;
  for (const { region, time } of strip.marks) {
    const x = scene.x(time);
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
  pen.fillStyle = row.track.worker || !row.track.thread ? THEME.idle : THEME.running;
  for (const piece of strip.pieces) {
    const start = Math.max(piece.start, row.track.start);
    const [x, width] = scene.edges({ start, end: Math.min(piece.end, row.track.end) });
    if (width > 0) pen.fillRect(x, scene.laneTop(row, 0), width, scene.frame.layout.laneHeight - 1);
  }
}

function paintCells(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const { range } = scene.frame;
  for (const piece of strip.pieces) {
    const picture = cellPicture(scene, piece);
    const start = Math.max(piece.start, range.start);
    const end = Math.min(piece.end, range.end);
    if (!picture || start >= end) continue;
    const pixel = 2 ** piece.column.level;
    const [x, width] = scene.edges({ start, end });
    const from = (start - extent(piece.column).start) / pixel;
    const [y, height] = [scene.laneTop(row, 0), picture.height];
    pen.drawImage(picture, from, 0, (end - start) / pixel, height, x, y, width, height);
  }
}

function paintBars(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  const height = scene.frame.layout.laneHeight - 1;
  for (const bar of strip.bars) {
    const [x, width] = scene.edges(bar);
    if (width === 0) continue;
    const state = scene.catalog.state(bar.region);
    const y = scene.laneTop(row, bar.lane);
    pen.fillStyle = state.fill;
    // A hairline keeps neighbours of one colour apart.
    pen.fillRect(x, y, width > 5 ? width - 1 / devicePixelRatio : width, height);
  }
  const faded = fadeWaits(pen, scene, row, strip);
  for (const bar of strip.bars) {
    const [[x, width], state] = [scene.edges(bar), scene.catalog.state(bar.region)];
    const label = fitted(pen, state.name, width - 2 * LABEL_MARGIN);
    if (!label) continue;
    pen.fillStyle = faded.has(bar) ? THEME.ink : state.ink;
    const middle = scene.laneTop(row, bar.lane) + height / 2 + 0.5;
    pen.fillText(label, x + width / 2, middle, width - LABEL_MARGIN);
  }
}

/** As much of a name as fits, or nothing where that would say too little. */
function fitted(pen: Pen, name: string, room: number): string {
  if (room < 14) return "";
  const full = textWidths.get(name) ?? pen.measureText(name).width;
  textWidths.set(name, full);
  if (full <= room) return name;
  const short = name.replace(/^(MPI_|omp )/, "");
  const fitting = Math.floor((name.length * room) / full);
  if (fitting >= short.length) return short;
  return fitting > 4 ? `${short.slice(0, fitting - 2)}…` : "";
}
